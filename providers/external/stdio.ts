import { parseObject } from '../../src/models/schema/json-in-text.js';
import type { Supervised } from '../../src/process/supervised.js';
import { deferred } from '../../src/util/deferred.js';
import { onLines } from '../../src/util/lines.js';
import { excerpt } from '../../src/util/text.js';

/** Room for a message that holds several images. */
const MAX_MESSAGE_CHARS = 32 * 2 ** 20;
const MAX_PRINTED_CHARS = 16_384;

export const CLIENT = { name: 'offshoot', version: '1' };

export type AgentMessage = Record<string, unknown>;

/** An agent's standard input and output, as one JSON object a line. Any other line is something that it printed. */
export class AgentStdio {
  spoke = false;
  readonly firstMessage = deferred();
  private listener: (message: AgentMessage) => void = () => {};
  private readonly failure = deferred<never>();
  readonly broken = this.failure.promise;
  private printed = 0;

  constructor(
    private readonly agent: Pick<Supervised, 'stdin' | 'stdout'>,
    private readonly print: (text: string) => void = () => {},
  ) {
    const endLine = onLines(agent.stdout, (line, isCut) => this.receive(line, isCut), MAX_MESSAGE_CHARS);
    agent.stdout.on('end', endLine);
    this.broken.catch(() => {});
  }

  listen<Message = AgentMessage>(listener: (message: Message) => void): void {
    this.listener = listener as (message: AgentMessage) => void;
  }

  send(message: object): void {
    if (this.agent.stdin.writable) this.agent.stdin.write(`${JSON.stringify(message)}\n`);
  }

  end(): void {
    this.agent.stdin.end();
  }

  private receive(line: string, isCut: boolean): void {
    const opensObject = /^\s*\{/.test(line);
    if (opensObject && isCut) {
      this.failure.reject(new Error(`It sent a message of more than ${MAX_MESSAGE_CHARS} characters.`));
      return;
    }
    const message = opensObject ? parseObject(line) : undefined;
    if (!message) {
      const text = line.slice(0, MAX_PRINTED_CHARS - this.printed);
      this.printed += text.length;
      if (text) this.print(`${text}\n`);
      return;
    }
    this.spoke = true;
    this.firstMessage.resolve();
    try {
      this.listener(message);
    } catch (cause) {
      this.failure.reject(new Error(`It sent a message that breaks its protocol: ${excerpt(line, 0, 200)}`, { cause }));
    }
  }
}
