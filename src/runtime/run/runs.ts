import { randomInt } from 'node:crypto';
import { overlay } from '../../contract/budget.js';
import { invalid, notResumable, unknownChild } from '../../contract/errors.js';
import { userMergeSchema } from '../../contract/merge.js';
import { parse } from '../../contract/parse.js';
import { namingSchema, runBudgetSchema } from '../../contract/request.js';
import type { SubmitOptions } from '../../contract/runtime.js';
import { NOTHING } from '../../scheduler/ledger.js';
import type { RunChanges, RunMerge } from '../../store/records.js';
import { spentUnderRun, startedByModels } from '../../store/spending.js';
import type { Store } from '../../store/store.js';
import { RunState } from '../child/run-state.js';
import type { SharedParts } from '../engine.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Trees } from '../tree/trees.js';
import { admit } from './admission.js';
import type { Ownership } from './ownership.js';

export interface RunParts {
  store: Store;
  trees: Trees;
  runs: Runs;
  lifecycle: Lifecycle;
}

interface RunsParts extends Pick<SharedParts, 'config' | 'workspace' | 'clock'> {
  store: Store;
  ownership: Ownership;
  onIdle(run: RunState): void;
}

const runMergeSchema = userMergeSchema.omit({ ids: true, only: true, except: true });

export const runMergeOf = (options: SubmitOptions['merge']): RunMerge => ({
  options: parse(runMergeSchema, options),
  state: 'due',
});

/** No vowels, so no words, and nothing that is misread. */
const ALPHABET = 'bcdfghjkmnpqrstvwxz23456789';

const newId = (): string =>
  Array.from({ length: 9 }, (_, place) => ALPHABET[randomInt(place === 0 ? 19 : 27)]).join('');

/** Each run has one `RunState`, which lives for as long as a child in memory or a caller's handle refers to it. */
export class Runs {
  private readonly known = new Map<string, WeakRef<RunState>>();
  private readonly collected = new FinalizationRegistry<string>(
    (id) => this.known.get(id)?.deref() ?? this.known.delete(id),
  );

  constructor(private readonly parts: RunsParts) {}

  create({ budget: asked = {}, launch = null, merge: into, ...options }: SubmitOptions = {}): RunState {
    const { config, clock } = this.parts;
    const budget = overlay(config.runBudget, parse(runBudgetSchema, asked));
    const naming =
      (options.name ?? options.limit ?? options.sample) === undefined ? undefined : parse(namingSchema, options);
    if (naming?.limit && naming.sample) throw invalid('A trial takes a limit or a sample, not both.');
    const merge = into && runMergeOf(into);
    return this.remember(
      new RunState({ id: newId(), createdAt: clock.now(), budget, naming, merge, launch, status: 'ready' }),
    );
  }

  /** Throws if the run may not begin. Most runs have no rule to be held to, and so nothing to wait for. */
  admit(run: RunState): Promise<void> | undefined {
    // A fix is admitted before its command first runs.
    const { naming, merge, fix } = run.record;
    if (run.isStored || fix || !(naming?.name ?? merge)) return undefined;
    return admit(run.record, naming?.name ? this.parts.store.read : undefined, this.parts);
  }

  /** Resolves once children can be added to a run. The run itself is stored with the first of them. */
  async open(run: RunState): Promise<void> {
    const { draining, address } = this.parts.ownership;
    draining.throwIfAborted();
    const owner = await address();
    draining.throwIfAborted();
    if (run.paused.aborted) {
      throw notResumable(
        `The run ${run.id} is paused, and takes no more work until someone resumes it (offshoot resume ${run.id}).`,
      );
    }
    if (!run.isStored || run.mayBeDeleted) this.parts.store.saveRun(run.record, owner);
    run.isStored = true;
    run.mayBeDeleted = false;
  }

  async update(run: RunState, changes: RunChanges): Promise<void> {
    Object.assign(run.record, changes);
    run.changes.notify();
    this.parts.store.saveRun(run.record, await this.parts.ownership.address());
  }

  /** Lets a paused run's turns start again. It starts none itself. */
  async unpause(run: RunState): Promise<void> {
    if (!run.paused.aborted) return;
    await run.unpause();
    if (run.record.status === 'paused') await this.update(run, { status: 'ready' });
  }

  get all(): RunState[] {
    return [...this.known.values()].flatMap((run) => run.deref() ?? []);
  }

  find(id: string): RunState | undefined {
    return this.known.get(id)?.deref();
  }

  get(id: string): RunState {
    const known = this.find(id);
    if (known) return known;
    const { read } = this.parts.store;
    const stored = read.run(id);
    if (!stored) throw unknownChild(id);
    const { owner, ...record } = stored;
    const used = (record.budget.tokens ?? record.budget.cost) ? spentUnderRun(read, id) : NOTHING;
    const spent = { ...used, children: startedByModels(read, id) };
    return this.remember(Object.assign(new RunState(record, spent), { isStored: true }));
  }

  /** Lets go of a run that has no child in memory, so that any process can take it at once. */
  async release(id: string): Promise<void> {
    this.parts.store.replaceOwner(id, await this.parts.ownership.address(), null);
    this.known.delete(id);
  }

  private remember(run: RunState): RunState {
    this.known.set(run.id, new WeakRef(run));
    run.onIdle = this.parts.onIdle;
    this.collected.register(run, run.id);
    return run;
  }
}
