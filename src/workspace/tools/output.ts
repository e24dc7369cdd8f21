import { excerpt, MAX_WORD } from '../../util/text.js';
import { MAX_OUTPUT } from './definitions.js';

/** Keeps the start and the end of any amount of text: a failure usually shows in one or the other. */
export class BoundedOutput {
  private readonly half: number;
  private head = '';
  private tail = '';
  private length = 0;

  constructor(private readonly limit = MAX_OUTPUT) {
    this.half = limit / 2;
  }

  add(text: string): this {
    const room = this.half - this.head.length;
    this.length += text.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    if (this.tail.length > this.limit) this.tail = this.tail.slice(-this.half);
    return this;
  }

  toString(): string {
    const { head, tail, half, length } = this;
    if (length <= this.limit) return head + tail;
    const [start, end] = [excerpt(head, 0, half - MAX_WORD), excerpt(tail.slice(-half), MAX_WORD)];
    return `${start}\n[${length - start.length - end.length} characters left out]\n${end}`;
  }
}

export const bounded = (text: string, limit?: number): string => String(new BoundedOutput(limit).add(text));
