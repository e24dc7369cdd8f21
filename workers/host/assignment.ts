import type { ToolCall } from '../../src/contract/message.js';
import type {
  Answer,
  AssignmentEnd,
  FromAssignment,
  FromHost,
  Questions,
  ToAssignment,
} from '../../src/pool/protocol.js';
import type { Report } from '../thread/protocol.js';
import { ChildThread } from './threads/child-thread.js';
import type { ThreadPool } from './threads/pool.js';

/** Streamed text is passed on this often, or less often while many replies stream. A short reply travels whole, once. */
const TEXT_INTERVAL_MS = 50;
/** For a text that nobody reads as it comes, and that no cap has to count. */
const UNWATCHED_TEXT_INTERVAL_MS = 2000;
const MAX_TEXT_INTERVAL_MS = 5000;
const TEXT_MS_PER_REPLY = 5;

let streaming = 0;

export type Send = (message: FromHost, sent?: () => void) => void;

/** The host's end of one assignment: its line to the supervisor, its thread, and its one `ended` message. */
export class HostAssignment {
  readonly thread: ChildThread;
  onReport: (report: Report) => void = (report) => this.send(report);
  /** Called as the assignment is told to stop, while it can still send. */
  onStop: (() => void) | undefined;
  openCalls: () => ToolCall[] = () => [];
  private readonly controller = new AbortController();
  private isOver = false;
  private onAnswer: ((answer: Answer) => void) | undefined;
  private text = '';
  private textTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly id: number,
    pool: ThreadPool,
    private readonly transmit: Send,
  ) {
    this.thread = new ChildThread(pool, {
      reported: (report) => this.onReport(report),
      crashed: (cause) => this.fail({ type: 'crashed', cause }),
    });
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  receive(message: ToAssignment): void {
    if (this.signal.aborted) return;
    if (message.type === 'answer') this.onAnswer?.(message.answer);
    else {
      this.onStop?.();
      this.controller.abort();
      this.flushText();
      if (this.thread.isAtWork) void this.thread.stop().then(() => this.end({ type: 'stopped' }));
      else this.end({ type: 'stopped', notBegun: this.openCalls() });
    }
  }

  /** It never settles if the assignment is stopped instead. */
  ask<Type extends keyof Questions>(type: Type, question: Questions[Type]['asks']): Promise<Questions[Type]['answer']> {
    return new Promise((resolve) => {
      this.onAnswer = resolve;
      this.send({ type, ...question } as FromAssignment);
    });
  }

  send(message: FromAssignment, sent?: () => void): void {
    // A reply holds all of its text.
    if (message.type === 'reply') this.text = '';
    this.flushText();
    if (!this.isOver) this.transmit({ id: this.id, ...message }, sent);
  }

  streamText(text: string, isUrgent: boolean): void {
    this.text += text;
    if (this.textTimer) return;
    const interval = Math.min(
      MAX_TEXT_INTERVAL_MS,
      Math.max(isUrgent ? TEXT_INTERVAL_MS : UNWATCHED_TEXT_INTERVAL_MS, ++streaming * TEXT_MS_PER_REPLY),
    );
    this.textTimer = setTimeout(() => this.flushText(), interval);
  }

  fail(end: AssignmentEnd): void {
    this.controller.abort();
    this.end(end);
  }

  end(end: AssignmentEnd): void {
    if (this.isOver) return;
    this.flushText();
    this.isOver = true;
    this.thread.close();
    this.transmit({ type: 'ended', id: this.id, end });
  }

  private flushText(): void {
    const { text } = this;
    if (this.textTimer) streaming--;
    clearTimeout(this.textTimer);
    this.textTimer = undefined;
    this.text = '';
    if (text) this.send({ type: 'event', event: { type: 'text', text } });
  }
}
