import type { ChildEvent } from '../../contract/log.js';
import { type Answer, EarlierAnswers } from '../../store/answers.js';
import type { StoreReader } from '../../store/reader.js';
import type { Naming } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { checkOutput } from '../plan/output-schema.js';
import type { ChildSpec } from '../plan/planner.js';
import type { Registry } from '../plan/registry.js';
import { TaskKeys } from '../plan/task-keys.js';
import { SourceRecorder } from './recorder.js';
import { type SourceParts, Sources } from './sources.js';

export type ReuseParts = SourceParts & { registry: Registry };

export interface Match {
  key: string;
  /** What the same task gave last time, whether or not that still holds. */
  earlier?: Answer;
  /** Present if that is reused. `structured` is as the task's zod schema parses it. */
  reused?: { structured: unknown };
}

/** The same for the agents of one turn of a workflow, each of which is reused by itself. */
export interface AgentReuse {
  match(spec: ChildSpec): Promise<Match>;
  /** Counts a call whose agent this run has already, so that the next one like it is a new sample. */
  skip(spec: ChildSpec): void;
  save(id: string, match: Match): void;
  /** An agent may have changed files, which the next stage reads. */
  lookAgain(): void;
}

/** Finds the earlier answers to the tasks of one run. */
export class Reuse {
  readonly keys: TaskKeys;
  private answers: EarlierAnswers | undefined;

  constructor(
    parts: ReuseParts,
    private readonly naming: Naming,
    readonly sources = new Sources(parts, naming.ignore),
  ) {
    this.keys = new TaskKeys(parts.registry, parts.config);
  }

  async match(spec: ChildSpec, store: StoreReader): Promise<Match> {
    const { name, fresh } = this.naming;
    const key = this.keys.next(spec);
    this.answers ??= new EarlierAnswers(store, name ?? '');
    const earlier = this.answers.get(key);
    if (!earlier || fresh || !name || !(await this.holds(earlier, spec))) return { key, earlier };
    const { structured } = earlier.result;
    const typed = spec.unstored?.typed;
    if (!typed) return { key, earlier, reused: { structured } };
    // A schema's code is in no key, so it judges the answer again.
    const checked = await checkOutput(spec.descriptor.profile.outputSchema ?? {}, typed, structured);
    return 'problem' in checked ? { key, earlier } : { key, earlier, reused: { structured: checked.parsed } };
  }

  private async holds({ setup, sources }: Answer, { descriptor }: ChildSpec): Promise<boolean> {
    // A later turn needs the conversation, which a reused result lacks.
    if (descriptor.mode === 'continuable') return false;
    // It may have been resumed or retried under another config than the one in its key.
    if (setup !== this.keys.setupOf(descriptor.profile)) return false;
    return this.sources.areUnchanged(sources, descriptor);
  }
}

/** The runs in memory whose answers are kept for later ones. */
export class NamedRuns {
  private readonly known = new WeakMap<RunState, { reuse: Reuse; recorder: SourceRecorder }>();

  constructor(
    private readonly parts: ReuseParts,
    private readonly store: Store,
  ) {}

  /** Nothing for a run that has neither a name nor a limit. */
  match(run: RunState, spec: ChildSpec): Promise<Match> | undefined {
    return this.of(run)?.reuse.match(spec, this.store.read);
  }

  /** Nothing for a workflow that a model started, whose agents count as that model's task. */
  forAgentsOf({ run, parent }: Child): AgentReuse | undefined {
    const { naming } = run.record;
    if (!naming || parent) return undefined;
    // Each turn runs the script from its top, and so counts identical calls from 0.
    const reuse = new Reuse(this.parts, naming, this.of(run)?.reuse.sources);
    const unplaced = (spec: ChildSpec): ChildSpec => ({
      ...spec,
      descriptor: { ...spec.descriptor, parentSession: null, phase: undefined },
    });
    return {
      match: (spec) => reuse.match(unplaced(spec), this.store.read),
      skip: (spec) => void reuse.keys.next(unplaced(spec)),
      save: (id, { key, reused, earlier }) => this.store.saveAnswer(id, naming.name ?? '', key, reused && earlier),
      lookAgain: () => reuse.sources.forget(),
    };
  }

  readonly watch = (child: Child, event: ChildEvent): void => this.of(child.run)?.recorder.saw(child, event);

  private of(run: RunState): { reuse: Reuse; recorder: SourceRecorder } | undefined {
    const { naming } = run.record;
    if (naming && !this.known.has(run)) {
      const reuse = new Reuse(this.parts, naming);
      this.known.set(run, { reuse, recorder: new SourceRecorder(this.store, reuse.keys, reuse.sources) });
    }
    return naming && this.known.get(run);
  }
}
