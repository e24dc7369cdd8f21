import { GUARDS } from '../../contract/budget.js';
import { Changes } from '../../contract/deferred.js';
import { type Allowance, allowancesFor, NOTHING, type RemoteCaps } from '../../scheduler/ledger.js';
import type { RunRecord } from '../../store/records.js';

export class RunState {
  readonly id: string;
  readonly allowances: Allowance[];
  /** How many children models have started. */
  delegated: number;
  tasks = 0;
  signal: AbortSignal | undefined;
  isStored = false;
  /** Notified when its status or budget changes. A `fanOut` uses it for its own changes too. */
  readonly changes = new Changes();

  constructor(
    readonly record: RunRecord,
    spent = { ...NOTHING, children: 0 },
    /** On a cluster worker: each child's access to the caps that the submitter keeps. */
    readonly remoteCaps?: (childId: string) => RemoteCaps,
  ) {
    this.id = record.id;
    this.allowances = allowancesFor(record.budget, spent, { kind: 'run', id: record.id });
    this.delegated = spent.children;
  }

  get childLimit(): number {
    return this.record.budget.children ?? GUARDS.children;
  }

  get isAtChildLimit(): boolean {
    return this.delegated >= this.childLimit;
  }

  get capsCost(): boolean {
    return this.record.budget.cost !== undefined;
  }
}
