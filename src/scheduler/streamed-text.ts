import type { Progress } from '../contract/events.js';
import { type ReplyBlock, textOf } from '../contract/message.js';
import type { Redactor } from '../util/text.js';

/** The text of a reply that is not in the log yet. It is shown as it comes, except for what may be the start of a key. */
export class StreamedText {
  text = '';
  /** The end of `text`, which has not been shown. */
  private withheld = '';
  /** What a failed try of this step had streamed. It is the output if the turn is stopped before more text comes. */
  private discarded = '';

  constructor(
    private readonly redact: Redactor,
    private readonly progress: (progress: Progress) => void,
  ) {}

  add(text: string): void {
    this.text += text;
    const unshown = this.withheld + text;
    this.show(unshown, this.redact.settled(unshown));
  }

  /** The step is made again. */
  restart(): void {
    if (!this.text) return;
    this.discarded = this.text;
    this.text = this.withheld = '';
    this.progress({ type: 'restart' });
  }

  /** The turn was stopped, perhaps in the middle of a key. */
  cutOff(): void {
    this.text = this.redact.cutOff(this.text || this.discarded);
    this.withheld = this.redact.cutOff(this.withheld);
  }

  /** Shows the rest, since the text is about to be recorded. */
  end(unshown = this.withheld): void {
    this.show(unshown, unshown.length);
    this.text = this.discarded = '';
  }

  /** As `end`, for the reply that the text was streamed from. Gives what may be recorded of it. */
  endWith(content: ReplyBlock[], isWhole: boolean): ReplyBlock[] {
    const { cutOff } = this.redact;
    const unshown = textOf(content).slice(this.text.length - this.withheld.length);
    this.end(isWhole ? unshown : cutOff(unshown));
    if (isWhole) return content;
    // The calls of a reply that was cut short may be half written, and so may a key.
    return content
      .filter(({ type }) => type !== 'tool-call')
      .map((block) => (block.type === 'text' ? { ...block, text: cutOff(block.text) } : block));
  }

  private show(text: string, length: number): void {
    this.withheld = text.slice(length);
    if (length > 0) this.progress({ type: 'text', text: text.slice(0, length) });
  }
}
