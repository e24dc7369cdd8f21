import type { ChildSummary } from '../../../contract/child.js';
import type { Mark, MarkedChild } from '../../../contract/mark.js';
import type { SubagentStopReason } from '../../../contract/result.js';

export type Phase = Extract<Mark, { type: 'state' }>['state'];
/** What a child is doing or else how its last turn ended. A client has no turns, and is `idle`. */
export type Status = Phase | SubagentStopReason | 'idle';

export interface Segment {
  phase: Phase;
  from: number;
  to: number | null;
  outcome?: SubagentStopReason;
}

/** A child on the page: its latest summary, and what its marks add up to. */
export class Row {
  readonly children: Row[] = [];
  readonly segments: Segment[] = [];
  readonly spending: Extract<Mark, { type: 'spent' }>[] = [];
  note = '';
  seq = 0;
  at: number;
  /** How many updates have come for it, including events that add no mark. */
  version = 0;

  constructor(
    public summary: ChildSummary,
    readonly parent: Row | undefined,
  ) {
    this.at = summary.createdAt;
    parent?.children.push(this);
  }

  get id(): string {
    return this.summary.id;
  }

  get isOpen(): boolean {
    return this.summary.state !== 'idle' && this.summary.state !== 'ended';
  }

  get takesMessages(): boolean {
    return this.summary.mode === 'continuable' && this.summary.state !== 'ended';
  }

  /** A run stops or goes on with no event for most of its children, so this asks whether it is live now. */
  status(isLive: boolean): Status {
    if (!this.isOpen) return this.summary.stopReason ?? 'idle';
    return isLive ? (this.segments.at(-1)?.phase ?? 'queued') : 'suspended';
  }

  elapsed(openUntil: number): number {
    let total = 0;
    for (const { phase, from, to } of this.segments) {
      if (phase === 'running' || phase === 'waiting') total += Math.max(0, (to ?? openUntil) - from);
    }
    return total;
  }

  /** Marks that it already has are skipped, so pages and the stream may overlap. */
  take({ marks, ...summary }: MarkedChild): void {
    this.summary = summary;
    this.version++;
    for (const mark of marks) if (mark.seq > this.seq) this.apply(mark);
  }

  private apply(mark: Mark): void {
    this.seq = mark.seq;
    this.at = Math.max(this.at, mark.at);
    const last = this.segments.at(-1);
    const open = last?.to === null ? last : undefined;
    switch (mark.type) {
      case 'input':
        if (open) break;
        this.segments.push({ phase: 'queued', from: this.at, to: null });
        this.note = '';
        break;
      case 'state':
        if (open) open.to = this.at;
        this.segments.push({ phase: mark.state, from: this.at, to: null });
        break;
      case 'spent':
        this.spending.push(mark);
        break;
      case 'result':
        if (open) open.to = this.at;
        for (const segment of this.segments) segment.outcome ??= mark.stopReason;
        this.note = mark.note;
        break;
    }
  }
}
