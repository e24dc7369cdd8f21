import { GUARDS } from '../../contract/budget.js';
import { type Allowance, allowancesFor } from '../../scheduler/allowance.js';
import { BegunTasks } from '../../scheduler/begun-tasks.js';
import { NOTHING, type RemoteCaps } from '../../scheduler/ledger.js';
import { PastSteps } from '../../scheduler/past-steps.js';
import type { RunRecord } from '../../store/records.js';
import { Changes } from '../../util/deferred.js';

export class RunState {
  readonly id: string;
  readonly allowances: Allowance[];
  /** How many children models have started. */
  delegated: number;
  tasks = 0;
  /** How often a task that had ended was opened again here. */
  reopenings = 0;
  signal: AbortSignal | undefined;
  isStored = false;
  /** A program here has its handle, and may yet add tasks. */
  takesMoreTasks = false;
  /** By `gc`, while a program still has its handle. The next child that it starts stores the run again. */
  mayBeDeleted = false;
  /** Notified when its status, its budget or its room for tasks changes. A `fanOut` uses it for its own changes too. */
  readonly changes = new Changes();
  private work = 0;
  /** Is called in the tick in which its last work ends, and so may begin more before anyone sees the run idle. */
  onIdle: ((run: RunState) => void) | undefined;
  readonly begun = new BegunTasks(
    () => this.allowances,
    () => this.changes.notify(),
  );
  /** For each check that has been tried: why it cannot run, or nothing if it can. */
  readonly checkProblems = new Map<string, Promise<Error | undefined>>();
  private readonly notices = new Set<string>();
  private readonly past = new Map<string, PastSteps>();
  private pauser = new AbortController();
  private pausing: Promise<void> | undefined;

  constructor(
    readonly record: RunRecord,
    spent = { ...NOTHING, children: 0 },
    /** On a cluster worker: each child's access to the caps that the submitter keeps. */
    readonly remoteCaps?: (childId: string, model: () => string) => RemoteCaps,
  ) {
    this.id = record.id;
    this.allowances = allowancesFor(record.budget, spent, { kind: 'run', id: record.id });
    this.delegated = spent.children;
    if (record.status === 'paused') this.pauser.abort();
  }

  /** Whether this process is running one of its turns, feeding it tasks or merging it. */
  get isAtWork(): boolean {
    return this.work > 0;
  }

  /** The run is at work until what this returns is called. */
  beginWork(): () => void {
    this.work++;
    return () => {
      if (--this.work === 0) this.onIdle?.(this);
    };
  }

  /** Aborts once the run is paused, and then none of its turns starts. After `unpause` it is a new signal. */
  get paused(): AbortSignal {
    return this.pauser.signal;
  }

  /** `stop` ends what is going. It is called once, however many ask. */
  pause(stop: () => Promise<void>): Promise<void> {
    this.pauser.abort();
    this.pausing ??= stop();
    return this.pausing;
  }

  /** Waits for the pause to be complete, since a turn that is still being suspended cannot be started again. */
  async unpause(): Promise<void> {
    const { pauser } = this;
    await this.pausing;
    if (pauser !== this.pauser) return;
    this.pausing = undefined;
    this.pauser = new AbortController();
  }

  /** True once for each subject, so that the user is told of it once. */
  isFirstNotice(subject: string): boolean {
    return !this.notices.has(subject) && Boolean(this.notices.add(subject));
  }

  get concurrency(): number | undefined {
    return this.record.concurrency;
  }

  readonly pastSteps = (model: string): PastSteps => {
    const past = this.past.get(model) ?? new PastSteps();
    this.past.set(model, past);
    return past;
  };

  get childLimit(): number {
    return this.record.budget.children ?? GUARDS.children;
  }

  get capsCost(): boolean {
    return this.record.budget.cost !== undefined;
  }
}
