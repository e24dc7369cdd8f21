import type { ToolReply } from '../../contract/client.js';
import { abortOnAny } from '../../util/abort.js';
import { head } from '../../util/text.js';
import type { Child } from '../child/child.js';
import { collect, type News, newsFor, newsItem } from '../child/inbox.js';
import { type ChildView, MIN_NEWS_CHARS, renderWithin, sizeOf } from '../served-tools/render.js';
import { type DelegationParts, Delegator } from './delegator.js';
import { delegate } from './tools.js';

const FOOTER_BYTES = 400;

export interface OutsideCall {
  key: string;
  cancel?: AbortSignal;
  /** Once one of these aborts, nobody will read the reply. */
  lost: (AbortSignal | undefined)[];
  patienceMs?: number;
  bytes(): number;
  /** Wraps the call's work, so that the parent can give up its slot meanwhile. */
  wait?<T>(work: Promise<T>): Promise<T>;
  others?: ChildView[];
}

type AddressedMail = { to: Child; mail: News };

/**
 * Serves the delegation tools to a model that runs in another program. That program limits a reply's size and may give
 * up on a call, so each result waits in the inbox until a reply that holds it is on its way.
 */
export class OutsideParent {
  private readonly calls = new Set<Delegator>();
  private readonly closed = new AbortController();

  constructor(
    private readonly parts: DelegationParts,
    readonly parents: [Child, ...Child[]],
  ) {}

  get running(): number {
    return this.parents.flatMap(({ children }) => children).filter(({ runner }) => runner).length;
  }

  /** Never rejects. */
  async serve(name: string, args: unknown, call: OutsideCall): Promise<ToolReply> {
    const { store, lifecycle, clock } = this.parts;
    const { draining } = lifecycle;
    const signals = [...call.lost, call.cancel, draining, this.closed.signal];
    const isLost = (): boolean => signals.some((signal) => signal?.aborted);
    if (isLost()) return { content: 'The call was stopped before it began.', isError: true };

    const over = abortOnAny(signals, call.patienceMs, clock);
    const room = (): number => call.bytes() - FOOTER_BYTES;
    const resultChars = (): number => room() - Math.min(this.reportBytes(), room() / 3);
    const context = { key: call.key, signal: over.signal, resultChars, isOutside: true, others: call.others };
    const parent = new Delegator(this.parts, this.parents, context);
    this.calls.add(parent);
    if (name === 'job_output') this.wakeOnReport(over);

    const work = delegate(parent, name, args ?? {});
    const output = await (call.wait?.(work) ?? work);
    over.abort();
    const isStored = await store.flushed();
    this.calls.delete(parent);

    if (call.cancel?.aborted && !draining.aborted)
      for (const child of parent.foreground) lifecycle.kill(child, 'Its parent cancelled the call.');
    if (!isStored) return { content: store.failure?.message ?? 'The store has failed.', isError: true };
    if (isLost()) return { ...output, isError: true };
    // An error may quote an argument of any length.
    const isTooLong = output.isError && sizeOf(output.content) > Math.max(room(), MIN_NEWS_CHARS);
    const content = isTooLong ? `${head(output.content, MIN_NEWS_CHARS / 3)}…` : output.content;
    const news = this.takeNews(parent, room() - sizeOf(content));
    return { ...output, content, ...(news && { news }) };
  }

  close(): void {
    this.closed.abort();
  }

  /** Reports first. A notice is left to the call that is waiting for it. */
  private allMail(): AddressedMail[] {
    const awaited = new Set([...this.calls].flatMap(({ awaited }) => awaited));
    return this.parents
      .flatMap((to) => newsFor(to).map((mail) => ({ to, mail })))
      .filter(({ mail }) => mail.kind === 'report' || !awaited.has(mail.from))
      .sort((a, b) => Number(a.mail.kind === 'notice') - Number(b.mail.kind === 'notice'));
  }

  private reportBytes(): number {
    const reports = this.parents.flatMap(newsFor).filter((mail) => mail.kind === 'report');
    return reports.reduce((sum, { text }) => sum + MIN_NEWS_CHARS + sizeOf(text), 0);
  }

  private wakeOnReport(over: AbortController): void {
    for (const self of this.parents) {
      const isWoken = (): boolean => newsFor(self).some((mail) => mail.kind === 'report' && mail.wakes);
      void self.until(isWoken, over.signal).then(() => over.abort());
    }
  }

  /** The reply does not wait for the store to have this: after a crash, news may come twice, but is never lost. */
  private takeNews({ shown, awaited }: Delegator, room: number): string {
    const allMail = this.allMail();
    const unseen = allMail.filter(({ mail }) => !shown.has(mail.id));
    const items = room < MIN_NEWS_CHARS ? [] : unseen.map(({ to, mail }) => newsItem(to, mail));
    const { text, count } = renderWithin(items, room);
    const left = new Set(unseen.slice(count));
    const taken = new Set(allMail.flatMap((each) => (left.has(each) ? [] : each.mail.id)));
    for (const self of this.parents) collect(self, taken);

    const unread = unseen.length - count;
    const running = awaited.length > 0 ? this.running : 0;
    const footer = `[Still running: ${running}. Unread: ${unread}. Call job_output with wait "all" and no ids for them.]`;
    return [text, unread + running > 0 ? footer : ''].filter(Boolean).join('\n');
  }
}
