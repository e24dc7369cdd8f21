import { createHash } from 'node:crypto';
import { MAX_TIMER_MS, onAbort } from '../../contract/abort.js';
import { SubagentError } from '../../contract/errors.js';
import { textBlocks } from '../../contract/message.js';
import { taskSchema } from '../../contract/request.js';
import { parse } from '../../contract/schema.js';
import { type ChildView, type Item, type Page, renderMost, STEP_RESULT_CHARS } from '../../delegation/render.js';
import type { DelegatedTask } from '../../delegation/schemas.js';
import type { Delegator } from '../../delegation/tools.js';
import { aborted } from '../../scheduler/causes.js';
import type { Child } from '../child/child.js';
import { keepBack, newsFor, noticeId, post, send } from '../child/inbox.js';
import { isOpen, summarize } from '../child/status.js';
import { stop } from '../tree/lifecycle.js';

export interface Call {
  /** The same when the call is replayed, and for no other call of this parent. */
  key: string;
  signal: AbortSignal | undefined;
  resultChars(): number;
  /** Is given the notices whose results the call's output holds. They leave the inbox only together with that output. */
  shown: Set<string>;
}

/** One parent's view of the tree, for the length of one tool call. */
export class ChildDelegator implements Delegator {
  private readonly self: Child;
  /** Oldest first. */
  protected readonly selves: Child[];

  /** The first of `selves` starts children. Any others are earlier clients whose children it has taken over. */
  constructor(
    selves: [Child, ...Child[]],
    readonly call: Call,
  ) {
    this.self = selves[0];
    this.selves = selves.toReversed();
  }

  get resultChars(): number {
    return this.call.resultChars();
  }

  start(
    { description, output_schema, ...task }: DelegatedTask,
    mode: 'foreground' | 'background' | 'continuable',
    item: number,
  ): string {
    const { self } = this;
    const { supervisor, run } = self;
    const id = `${run.id}-${this.derive(item)}`;
    if (supervisor.trees.get(id)) return id;
    if (supervisor.draining.aborted || self.life.stop || self.life.state === 'ended') {
      throw new SubagentError('DRAINING', 'You are being stopped, and can start no more subagents.');
    }
    if (run.delegated >= run.childLimit) {
      throw new SubagentError(
        'UNAUTHORIZED',
        `This run has started all ${run.childLimit} of its subagents (runBudget.children); do the work yourself.`,
      );
    }
    const blueprint = supervisor.planner.plan(
      parse(taskSchema, { ...task, label: description, outputSchema: output_schema }),
      {
        origin: 'model',
        mode,
        parent: self.life,
        cwd: self.cwd,
        costIsCapped: self.account.caps.some(({ unit }) => unit === 'cost'),
      },
    );
    run.delegated++;
    const child = supervisor.trees.create(blueprint, run, self, id, null);
    keepBack(self);
    supervisor.activate(child);
    return id;
  }

  render(items: Item[], taken: number, offset: number): Page {
    const limit = STEP_RESULT_CHARS / Math.max(1, this.self.life.step.calls);
    return renderMost(items, limit - taken, this.resultChars - taken, offset);
  }

  view(id: string): ChildView {
    return viewOf(this.descendant(id));
  }

  list(scope: 'children' | 'descendants'): ChildView[] {
    return this.selves.flatMap((self) => (scope === 'children' ? self.children : [...self.descendants()])).map(viewOf);
  }

  unread(): string[] {
    const noticed = new Set(this.selves.flatMap(newsFor).flatMap(({ kind, from }) => (kind === 'notice' ? from : [])));
    const children = this.selves.flatMap((self) => self.children);
    return children.flatMap(({ id, activation }) => (activation || noticed.has(id) ? id : []));
  }

  async wait(ids: string[], until: 'any' | 'all', timeoutMs?: number): Promise<void> {
    let open = ids.map((id) => this.descendant(id));
    const over = new AbortController();
    const forget = onAbort(this.call.signal, () => over.abort());
    const timer =
      timeoutMs === undefined ? undefined : setTimeout(() => over.abort(), Math.min(timeoutMs, MAX_TIMER_MS));
    const isOver = (): boolean => {
      open = open.filter(({ life }) => isOpen(life));
      return until === 'all' ? open.length === 0 : open.length < ids.length;
    };
    await Promise.race(this.selves.map((self) => self.until(isOver, over.signal)));
    over.abort();
    clearTimeout(timer);
    forget();
  }

  collect(id: string): void {
    const { life } = this.descendant(id);
    if (!isOpen(life)) this.call.shown.add(noticeId(id, life.turn));
  }

  keepUnread(id: string): void {
    const { life, parent } = this.descendant(id);
    // Any other child has sent a notice already.
    if (parent === this.self && life.descriptor.mode === 'foreground' && !isOpen(life))
      post(parent, { kind: 'notice', id: noticeId(id, life.turn), from: id, turn: life.turn, wakes: false });
  }

  kill(id: string): void {
    stop(this.descendant(id), 'kill', aborted(`Its ancestor ${this.self.id} killed it.`));
  }

  interrupt(id: string): void {
    stop(this.descendant(id), 'interrupt', aborted(`Its ancestor ${this.self.id} interrupted it.`));
  }

  send(id: string, message: string): void {
    const child = this.descendant(id);
    if (!this.selves.includes(child.parent as Child))
      throw new SubagentError('UNAUTHORIZED', `Only its direct parent may send to ${id}.`);
    send(child, this.derive(0), textBlocks(message));
    keepBack(this.self);
  }

  report(text: string, wakes: boolean): void {
    const { parent, id } = this.self;
    if (!parent || parent.life.state === 'ended') throw new SubagentError('NOT_RESUMABLE', 'Your parent has ended.');
    post(parent, { kind: 'report', id: this.derive(0), from: id, text, wakes });
  }

  protected descendant(id: string): Child {
    const child = this.self.supervisor.trees.get(id);
    if (child && [...child.ancestors()].some((above) => this.selves.includes(above))) return child;
    throw new SubagentError('UNAUTHORIZED', `${id} is not one of your subagents; list_agents shows their ids.`);
  }

  private derive(item: number): string {
    return createHash('sha256').update(`${this.self.id} ${this.call.key} ${item}`).digest('hex').slice(0, 12);
  }
}

function viewOf({ life, streamed }: Child): ChildView {
  const result = isOpen(life) ? undefined : life.results.at(-1);
  return { ...summarize(life), result, progress: streamed || life.output };
}
