import { MAX_OUTPUT } from '../../workers/tools/definitions.js';

const HALF = MAX_OUTPUT / 2;

/** Keeps the start and the end of any amount of text: a failure is usually told in one or the other. */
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
    const dropped = this.length - MAX_OUTPUT;
    return dropped > 0 ? `${this.head}\n[${dropped} characters left out]\n${this.tail}` : this.head + this.tail;
  }
}
