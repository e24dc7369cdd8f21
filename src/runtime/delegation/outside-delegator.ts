import { type ChildView, type Item, type Page, renderWithin } from '../../delegation/render.js';
import type { Delegator } from '../../delegation/tools.js';
import type { Child } from '../child/child.js';
import { type Call, ChildDelegator, type DelegationParts } from './delegator.js';

/** One call of an outside parent. Its reply has a hard limit in bytes, and it notes which children the call waits for. */
export class OutsideDelegator extends ChildDelegator {
  /** The children that the call started and waits for. */
  readonly foreground: Child[] = [];
  awaited: string[] = [];

  constructor(
    parts: DelegationParts,
    parents: [Child, ...Child[]],
    call: Call,
    private readonly others: ChildView[] = [],
  ) {
    super(parts, parents, call);
  }

  override start(...[task, mode, item]: Parameters<Delegator['start']>): string {
    const id = super.start(task, mode, item);
    if (mode === 'foreground') this.foreground.push(this.descendant(id));
    return id;
  }

  override render(items: Item[], taken: number, offset: number): Page {
    return renderWithin(items, this.resultChars - taken, offset);
  }

  override list(scope: 'children' | 'descendants'): ChildView[] {
    return [...this.others, ...super.list(scope)];
  }

  override wait(ids: string[], until: 'any' | 'all', timeoutMs?: number): Promise<void> {
    this.awaited = ids;
    return super.wait(ids, until, timeoutMs);
  }

  /** It is sent a notice of every result anyway. */
  override keepUnread(): void {}

  /** How many children are at work, after a call that waited for some. */
  unsettled(): number {
    if (this.awaited.length === 0) return 0;
    return this.parents.flatMap(({ children }) => children).filter(({ runner }) => runner).length;
  }
}
