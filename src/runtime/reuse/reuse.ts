import type { Descriptor } from '../../contract/child.js';
import type { ChildEvent } from '../../contract/log.js';
import { type Answer, EarlierAnswers } from '../../store/answers.js';
import type { StoreReader } from '../../store/reader.js';
import type { Naming } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { extended } from '../../util/objects.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { checkOutput } from '../plan/output-schema.js';
import type { ChildSpec } from '../plan/planner.js';
import type { Registry } from '../plan/registry.js';
import { TaskKeys } from '../plan/task-keys.js';
import type { ChildReuse } from '../tree/children.js';
import { Identities, NamedTarget } from './named-target.js';
import { SourceRecorder } from './recorder.js';
import { type SourceParts, Sources } from './sources.js';

export type ReuseParts = SourceParts & { registry: Registry };

export interface Match {
  key: string;
  /** What the child's descriptor gets, although no key of the task as it was written has it. */
  placed?: Pick<Descriptor, 'identity' | 'base'>;
  /** What the same task gave last time, whether or not that still holds. */
  earlier?: Answer;
  /** Present if that is reused. `structured` is as the task's zod schema parses it. */
  reused?: { structured: unknown };
}

/** The same for the agents of one turn of a workflow, each of which is reused by itself. */
export interface AgentReuse extends ChildReuse {
  /** An agent may have changed files, which the next stage reads. */
  lookAgain(): void;
}

/** Finds the earlier answers to the tasks of one run. */
export class Reuse {
  readonly keys: TaskKeys;
  private readonly identities: Identities | undefined;
  private answers: EarlierAnswers | undefined;
  private target: Promise<NamedTarget> | undefined;

  /** `into` is the branch that the run will be merged into. */
  constructor(
    private readonly parts: ReuseParts,
    private readonly naming: Naming,
    private readonly into: string | undefined,
    readonly sources = new Sources(parts, naming.ignore),
  ) {
    this.keys = new TaskKeys(parts.registry, parts.config);
    this.identities = naming.name ? new Identities(naming.name, parts.config.cwd) : undefined;
  }

  /** Counts a task that the run has already, so that the next one like it is a new sample. */
  skip(spec: ChildSpec): void {
    this.keys.next(spec);
    this.identities?.next(spec);
  }

  async match(spec: ChildSpec, store: StoreReader): Promise<Match> {
    const { parts, into } = this;
    const { name, fresh } = this.naming;
    const identity = this.identities?.next(spec);
    const match = await this.matchByKey(spec, store);
    if (!name || !identity) return match;
    if (into === undefined) return { ...match, placed: { identity } };

    this.target ??= NamedTarget.open(parts, store, name, into);
    const target = await this.target;
    // A task that is merged is done, whatever else has changed in the repository.
    const merged = !fresh && spec.descriptor.mode !== 'continuable' && target.mergedAnswer(identity, match.earlier);
    const settled = merged ? await this.ifItFits(merged.key, merged, spec) : match;
    const isLocal = !parts.registry.providersOf(spec.descriptor.profile).some(({ remote }) => remote);
    const base = !settled.reused && isLocal && target.baseFor(spec.descriptor);
    if (!base) return { ...settled, placed: { identity } };
    const fromTarget = await this.matchByKey({ ...spec, descriptor: { ...spec.descriptor, base } }, store);
    return { ...fromTarget, placed: { identity, base } };
  }

  private async matchByKey(spec: ChildSpec, store: StoreReader): Promise<Match> {
    const { name, fresh } = this.naming;
    const key = this.keys.next(spec);
    this.answers ??= new EarlierAnswers(store, name ?? '');
    const earlier = this.answers.get(key);
    if (!earlier || fresh || !name || !(await this.holds(earlier, spec))) return { key, earlier };
    return this.ifItFits(key, earlier, spec);
  }

  private async ifItFits(key: string, earlier: Answer, spec: ChildSpec): Promise<Match> {
    const { structured } = earlier.result;
    const typed = spec.unstored?.typed;
    if (!typed) return { key, earlier, reused: { structured } };
    // A schema's code is in no key, so it checks the answer again.
    const checked = await checkOutput(spec.descriptor.profile.outputSchema ?? {}, typed, structured);
    return 'problem' in checked ? { key, earlier } : { key, earlier, reused: { structured: checked.parsed } };
  }

  private async holds({ setup, sources }: Answer, spec: ChildSpec): Promise<boolean> {
    const { descriptor } = spec;
    if (descriptor.unattached) return false;
    // A later turn needs the conversation, which a reused result lacks.
    if (descriptor.mode === 'continuable') return false;
    // It may have been resumed or retried under another config than the one in its key.
    if (setup !== this.keys.setupOf(descriptor.profile)) return false;
    return this.sources.areUnchanged(sources, spec);
  }
}

/** The runs in memory whose answers are kept for later ones. */
export class NamedRuns {
  private readonly known = new WeakMap<RunState, { reuse: Reuse; recorder: SourceRecorder }>();

  constructor(
    private readonly parts: ReuseParts,
    private readonly store: Store,
  ) {}

  /** A run that has neither a name nor a limit keeps no answers, and so has nothing to wait for. */
  match(run: RunState, spec: ChildSpec): ChildSpec | Promise<ChildSpec> {
    const reuse = this.of(run)?.reuse;
    return reuse?.match(spec, this.store.read).then((match) => this.withAnswer(run, spec, match)) ?? spec;
  }

  /** For a workflow's agents or a reduce's readers. Nothing if a model started it, since they then count as that model's task. */
  forAgentsOf({ run, parent }: Child): AgentReuse | undefined {
    const { naming } = run.record;
    if (!naming || parent) return undefined;
    // Each turn runs the script from its top, and so counts identical calls from 0.
    const reuse = new Reuse(this.parts, naming, undefined, this.of(run)?.reuse.sources);
    const unplaced = (spec: ChildSpec): ChildSpec => ({
      ...spec,
      descriptor: { ...spec.descriptor, parentSession: null, phase: undefined },
    });
    return {
      match: async (spec) => this.withAnswer(run, spec, await reuse.match(unplaced(spec), this.store.read)),
      skip: (spec) => reuse.skip(unplaced(spec)),
      lookAgain: () => reuse.sources.forget(),
    };
  }

  readonly watch = (child: Child, event: ChildEvent): void => this.of(child.run)?.recorder.saw(child, event);

  private withAnswer(run: RunState, spec: ChildSpec, { key, placed, earlier, ...match }: Match): ChildSpec {
    // An earlier answer was made without what this run has been told since.
    const reused = run.record.told ? undefined : match.reused;
    const save = (id: string): void => this.store.saveAnswer(id, run.record.naming?.name ?? '', key, reused && earlier);
    const descriptor = placed ? { ...spec.descriptor, ...placed } : spec.descriptor;
    return extended(spec, { descriptor, answer: { save, reused: reused && earlier && extended(earlier, reused) } });
  }

  private of(run: RunState): { reuse: Reuse; recorder: SourceRecorder } | undefined {
    const { naming, merge, fix } = run.record;
    if (naming && !this.known.has(run)) {
      // A fix starts each pass from its branch anyway, and a problem that is there is not done.
      const reuse = new Reuse(this.parts, naming, fix ? undefined : merge?.options.into);
      this.known.set(run, { reuse, recorder: new SourceRecorder(this.store, reuse.keys, reuse.sources) });
    }
    return naming && this.known.get(run);
  }
}
