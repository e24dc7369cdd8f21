import type { Duplex } from 'node:stream';
import { onLines } from '../util/lines.js';
import { linger } from '../util/linger.js';

/** Messages between two processes. All that are sent within a moment travel as one line of JSON. */
export class Link<In, Out> {
  private outbox: Out[] = [];
  private afterwards: (() => void)[] = [];

  constructor(
    private readonly stream: Duplex,
    receive: (message: In) => void,
    /** How many children the two ends have between them. */
    private readonly inFlight = (): number => 0,
  ) {
    onLines(stream, (line) => {
      for (const message of JSON.parse(line)) receive(message);
    });
  }

  /** `sent` is called once the message has left this process. */
  send(message: Out, sent?: () => void): void {
    if (sent) this.afterwards.push(sent);
    if (this.outbox.push(message) === 1) linger(this.inFlight(), () => this.flush());
  }

  private flush(): void {
    const { outbox, afterwards } = this;
    this.outbox = [];
    this.afterwards = [];
    const lines = linesOf(outbox);
    const last = lines.pop();
    for (const line of lines) this.stream.write(line);
    this.stream.write(last, () => {
      for (const callback of afterwards) callback();
    });
  }
}

/** Many long conversations that start together can be more than one string holds. */
function linesOf(messages: unknown[]): string[] {
  try {
    return [`${JSON.stringify(messages)}\n`];
  } catch {
    return messages.map((message) => `${JSON.stringify([message])}\n`);
  }
}
