import type { ChildSummary } from '../../../../contract/child.js';
import type { Mark, MarkedChild } from '../../../../contract/mark.js';
import type { SubagentStopReason } from '../../../../contract/result.js';
import { type Amount, addDollars, tokensOf } from '../../../../contract/usage.js';
import { WORKFLOW } from '../../../../contract/workflow.js';

export type Activity = Extract<Mark, { type: 'state' }>['state'];
/** What a child is doing or else how its last turn ended. A client has no turns, and is `idle`. */
export type Status = Activity | SubagentStopReason | 'awaiting' | 'idle';

export interface Segment {
  activity: Activity;
  from: number;
  to: number | null;
  outcome?: SubagentStopReason;
}

export const isWork = ({ activity }: Segment): boolean => activity === 'running' || activity === 'waiting';

/** A child on the page: its latest summary, and what its marks add up to. */
export class Row {
  readonly children: Row[] = [];
  readonly segments: Segment[] = [];
  readonly spending: Extract<Mark, { type: 'spent' }>[] = [];
  /** What it and all its descendants have used. */
  readonly total: Amount = { tokens: 0, cost: 0 };
  descendants = 0;
  note = '';
  /** The latest round of its check. */
  check: { passed: boolean; round: number } | undefined;
  /** Whether its latest result has a branch or a patch. */
  hasEdits = false;
  isReused = false;
  /** The ids of the tasks that it comes after. */
  after: string[] = [];
  seq = -1;
  at: number;
  /** How many updates have come for it, including events that add no mark. */
  version = 0;
  private text: string | undefined;

  constructor(
    public summary: ChildSummary,
    readonly parent: Row | undefined,
    /** How many rows were made before it. */
    readonly place: number,
  ) {
    this.at = summary.createdAt;
    parent?.children.push(this);
    for (let above = parent; above; above = above.parent) above.descendants++;
    this.addToTotals(summary, 1);
  }

  get id(): string {
    return this.summary.id;
  }

  get isOpen(): boolean {
    return this.summary.state !== 'idle' && this.summary.state !== 'ended';
  }

  /** A client is no task, and the children that it started are. */
  get isTask(): boolean {
    return (this.parent?.summary.mode ?? 'client') === 'client';
  }

  get isWorkflow(): boolean {
    return this.summary.provider === WORKFLOW;
  }

  /** The phase of the workflow's agent that it is, or that it is under. */
  get phase(): string | undefined {
    return this.summary.phase ?? this.parent?.phase;
  }

  get searchText(): string {
    const { label, id, provider, model, where, phase } = this.summary;
    this.text ??= [label, id, provider, model, where, phase, this.note].join(' ').toLowerCase();
    return this.text;
  }

  /** Its process died while it worked, and so never stored for how long. */
  wasCutOff(isLive: boolean): boolean {
    const last = this.segments.at(-1);
    return !isLive && last?.to === null && isWork(last);
  }

  get takesMessages(): boolean {
    return this.summary.mode === 'continuable' && this.summary.state !== 'ended';
  }

  /** A run stops or goes on with no event for most of its children, so this asks whether it is live now. */
  status(isLive: boolean): Status {
    if (!this.isOpen) return this.summary.stopReason ?? 'idle';
    if (this.summary.state === 'awaiting') return 'awaiting';
    return isLive ? (this.segments.at(-1)?.activity ?? 'queued') : 'suspended';
  }

  elapsed(openUntil: number): number {
    let total = 0;
    for (const segment of this.segments) {
      if (isWork(segment)) total += Math.max(0, (segment.to ?? openUntil) - segment.from);
    }
    return total;
  }

  /** Marks that it already has are skipped, so pages and the stream may overlap. */
  take({ marks, ...summary }: MarkedChild): void {
    this.addToTotals(this.summary, -1);
    this.addToTotals(summary, 1);
    this.summary = summary;
    this.text = undefined;
    this.version++;
    for (const mark of marks) if (mark.seq > this.seq) this.apply(mark);
  }

  private addToTotals({ usage }: ChildSummary, sign: 1 | -1): void {
    for (let row: Row | undefined = this; row; row = row.parent) {
      row.total.tokens += sign * tokensOf(usage);
      row.total.cost = addDollars(row.total.cost, sign * usage.cost);
    }
  }

  private apply(mark: Mark): void {
    this.seq = mark.seq;
    this.at = Math.max(this.at, mark.at);
    const last = this.segments.at(-1);
    const open = last?.to === null ? last : undefined;
    switch (mark.type) {
      case 'after':
        this.after = mark.ids;
        break;
      case 'input':
        if (open) break;
        this.segments.push({ activity: 'queued', from: this.at, to: null });
        this.note = '';
        this.check = undefined;
        break;
      case 'state':
        if (open) open.to = this.at;
        this.segments.push({ activity: mark.state, from: this.at, to: null });
        break;
      case 'spent':
        this.spending.push(mark);
        break;
      case 'checked':
        this.check = mark;
        break;
      case 'result':
        if (open) open.to = this.at;
        for (const segment of this.segments) segment.outcome ??= mark.stopReason;
        this.note = mark.note;
        this.hasEdits = mark.hasEdits ?? false;
        this.isReused = mark.reused ?? false;
        break;
    }
  }
}
