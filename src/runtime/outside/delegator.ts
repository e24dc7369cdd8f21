import { type ChildView, type Item, type Page, renderWithin } from '../../delegation/render.js';
import type { Delegator } from '../../delegation/tools.js';
import type { Child } from '../child.js';
import { type Call, ChildDelegator } from '../delegator.js';

/** One call of an outside parent. It passes each id to the self that owns it. */
export class OutsideDelegator implements Delegator {
  /** The children that the call started and waits for. */
  readonly foreground: Child[] = [];
  awaited: string[] = [];
  private readonly own: ChildDelegator;
  private readonly byRun: Map<string, ChildDelegator>;

  constructor(
    private readonly selves: [Child, ...Child[]],
    readonly call: Call,
    private readonly others: ChildView[] = [],
  ) {
    this.byRun = new Map(selves.map((self) => [self.runId, new ChildDelegator(self, call)]));
    this.own = this.byRun.get(selves[0].runId) as ChildDelegator;
  }

  get resultChars(): number {
    return this.own.resultChars;
  }

  start(...[task, mode, item]: Parameters<Delegator['start']>): string {
    const id = this.own.start(task, mode, item);
    if (mode === 'foreground') this.foreground.push(this.child(id) as Child);
    return id;
  }

  render(items: Item[], taken: number, offset: number): Page {
    return renderWithin(items, this.resultChars - taken, offset);
  }

  view(id: string): ChildView {
    return this.ownerOf(id).view(id);
  }

  list(scope: 'children' | 'descendants'): ChildView[] {
    return [...this.others, ...this.oldestFirst.flatMap((self) => self.list(scope))];
  }

  unread(): string[] {
    return this.oldestFirst.flatMap((self) => self.unread());
  }

  /** How many children are at work, after a call that waited for some. */
  unsettled(): number {
    if (this.awaited.length === 0) return 0;
    return this.selves.flatMap(({ children }) => children).filter(({ activation }) => activation).length;
  }

  async wait(ids: string[], until: 'any' | 'all', timeoutMs?: number): Promise<void> {
    this.awaited = ids;
    const waits = [...new Set(ids.map((id) => this.ownerOf(id)))].map((self) => {
      const its = ids.filter((id) => this.ownerOf(id) === self);
      return self.wait(its, until, timeoutMs);
    });
    await (until === 'all' ? Promise.all(waits) : Promise.race(waits));
  }

  collect(id: string): void {
    this.ownerOf(id).collect(id);
  }

  /** It is sent a notice of every result anyway. */
  keepUnread(): void {}

  kill(id: string): void {
    this.ownerOf(id).kill(id);
  }

  interrupt(id: string): void {
    this.ownerOf(id).interrupt(id);
  }

  send(id: string, message: string): void {
    this.ownerOf(id).send(id, message);
  }

  report(message: string, wakes: boolean): void {
    this.own.report(message, wakes);
  }

  private get oldestFirst(): ChildDelegator[] {
    return [...this.byRun.values()].reverse();
  }

  private child(id: string): Child | undefined {
    return this.selves[0].supervisor.trees.get(id);
  }

  private ownerOf(id: string): ChildDelegator {
    return this.byRun.get(this.child(id)?.runId ?? '') ?? this.own;
  }
}
