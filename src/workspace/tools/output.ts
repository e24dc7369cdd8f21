import { excerpt, MAX_WORD } from '../../util/text.js';
import { MAX_OUTPUT } from './definitions.js';

const HALF = MAX_OUTPUT / 2;

/** Keeps the start and the end of any amount of text: a failure usually shows in one or the other. */
export class BoundedOutput {
  private head = '';
  private tail = '';
  private length = 0;

  add(text: string): void {
    const room = HALF - this.head.length;
    this.length += text.length;
    this.head += text.slice(0, room);
    this.tail = (this.tail + text.slice(room)).slice(-HALF);
  }

  toString(): string {
    if (this.length <= MAX_OUTPUT) return this.head + this.tail;
    const [start, end] = [excerpt(this.head, 0, HALF - MAX_WORD), excerpt(this.tail, MAX_WORD)];
    return `${start}\n[${this.length - start.length - end.length} characters left out]\n${end}`;
  }
}
