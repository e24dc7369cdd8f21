import { sleep } from '../../contract/abort.js';
import type { SubagentResult } from '../../contract/result.js';
import { parse } from '../../contract/schema.js';
import type { Ownership } from '../run/ownership.js';
import { closing } from '../tree/lifecycle.js';
import { type Command, type Commands, commandSchema } from './commands.js';
import { askOwner } from './socket.js';

const RETRY_MS = 50;

/** Gets each command to its run's owner, which may be this process or another. */
export class Dispatcher {
  constructor(
    private readonly ownership: Ownership,
    private readonly commands: Commands,
    private readonly draining: AbortSignal,
  ) {}

  async dispatch<T>(run: string, command: Command): Promise<T> {
    for (;;) {
      const owner = await this.ownership.claim(run);
      if (owner === undefined) return (await this.commands.execute(command)) as T;
      const answer = await askOwner<T>(owner, command, this.draining);
      if (typeof answer === 'object') return answer.value;
      await sleep(RETRY_MS, this.draining);
    }
  }

  /** Answers another process. One that is told `DRAINING` asks again, until it finds the next owner or becomes it. */
  async serve(asked: unknown): Promise<unknown> {
    const command = parse(commandSchema, asked);
    if (!(await this.ownership.owns(command.id))) throw closing();
    const value = await this.commands.execute(command);
    if ((value as SubagentResult | undefined)?.suspended) throw closing();
    return value;
  }
}
