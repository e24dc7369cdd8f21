import { randomInt } from 'node:crypto';
import { GUARDS, overlay, type RunBudget } from '../../contract/budget.js';
import { SubagentError } from '../../contract/errors.js';
import type { Json } from '../../contract/message.js';
import { runBudgetSchema } from '../../contract/request.js';
import { parse } from '../../contract/schema.js';
import { type Allowance, allowancesFor, type Lender, NOTHING } from '../../scheduler/ledger.js';
import type { RunRecord } from '../../store/records.js';
import { spentUnderRun, startedByModels } from '../../store/spending.js';
import type { Supervisor } from '../supervisor.js';
import { unknownChild } from '../tree/trees.js';

/** No vowels, so no words, and nothing that is misread. */
const ALPHABET = 'bcdfghjkmnpqrstvwxz23456789';

const newId = (): string =>
  Array.from({ length: 9 }, (_, place) => ALPHABET[randomInt(place === 0 ? 19 : 27)]).join('');

/** A run that we own. */
export class RunState {
  readonly id: string;
  readonly allowances: Allowance[];
  /** How many children models have started. */
  delegated: number;
  /** How many top-level tasks have been added here. */
  tasks = 0;
  signal: AbortSignal | undefined;
  isStored = false;
  /** Told when its status or budget changes. */
  readonly watchers = new Set<() => void>();
  /** For a run whose caps are kept by another runtime. */
  lenderFor: ((childId: string) => Lender) | undefined;

  constructor(
    readonly record: RunRecord,
    spent = { ...NOTHING, children: 0 },
  ) {
    this.id = record.id;
    this.allowances = allowancesFor(record.budget, spent, { kind: 'run', id: record.id });
    this.delegated = spent.children;
  }

  /** How many children models may start. */
  get childLimit(): number {
    return this.record.budget.children ?? GUARDS.children;
  }
}

/** Each run has one `RunState`, which lives for as long as a child in memory or a caller's handle refers to it. */
export class Runs {
  private readonly known = new Map<string, WeakRef<RunState>>();
  private readonly collected = new FinalizationRegistry<string>(
    (id) => this.known.get(id)?.deref() ?? this.known.delete(id),
  );

  constructor(private readonly supervisor: Supervisor) {}

  create(budget: RunBudget = {}, launch: Json = null): RunState {
    const caps = overlay(this.supervisor.config.runBudget, parse(runBudgetSchema, budget));
    return this.remember(new RunState({ id: newId(), createdAt: Date.now(), budget: caps, launch, status: 'ready' }));
  }

  /** Resolves once children can be added to a run. The run itself is stored with the first of them. */
  async open(run: RunState): Promise<void> {
    this.supervisor.draining.throwIfAborted();
    const address = await this.supervisor.owners.server.address();
    this.supervisor.draining.throwIfAborted();
    if (!run.isStored) this.supervisor.store.saveRun(run.record, address);
    run.isStored = true;
  }

  async update(run: RunState, changes: Partial<Pick<RunRecord, 'status' | 'budget'>>): Promise<void> {
    Object.assign(run.record, changes);
    for (const watcher of run.watchers) watcher();
    this.supervisor.store.saveRun(run.record, await this.supervisor.owners.server.address());
  }

  /** Only if it is in memory. */
  find(id: string): RunState | undefined {
    return this.known.get(id)?.deref();
  }

  get(id: string): RunState {
    const known = this.find(id);
    if (known) return known;
    const { read } = this.supervisor.store;
    const stored = read.run(id);
    if (!stored) throw unknownChild(id);
    const { owner, ...record } = stored;
    const used = (record.budget.tokens ?? record.budget.cost) ? spentUnderRun(read, id) : NOTHING;
    const spent = { ...used, children: startedByModels(read, id) };
    return this.remember(Object.assign(new RunState(record, spent), { isStored: true }));
  }

  /** Another process may spend from the run now, so what we know of it no longer holds. */
  forget(id: string): void {
    this.known.delete(id);
  }

  private remember(run: RunState): RunState {
    this.known.set(run.id, new WeakRef(run));
    this.collected.register(run, run.id);
    return run;
  }
}

export const closing = (): SubagentError => new SubagentError('DRAINING', 'The runtime is closed, or closing.');
