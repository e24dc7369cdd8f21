import type { Duplex } from 'node:stream';
import { onLines } from '../util/lines.js';

/** Messages between two processes. All that are sent in one turn of the event loop travel as one line of JSON. */
export class Link<In, Out> {
  private outbox: Out[] = [];
  private afterwards: (() => void)[] = [];

  constructor(
    private readonly stream: Duplex,
    receive: (message: In) => void,
  ) {
    onLines(stream, (line) => {
      for (const message of JSON.parse(line)) receive(message);
    });
  }

  /** `sent` is called once the message has left this process. */
  send(message: Out, sent?: () => void): void {
    if (this.outbox.push(message) === 1) setImmediate(() => this.flush());
    if (sent) this.afterwards.push(sent);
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
