import { sleep } from '../../contract/abort.js';
import { SubagentError } from '../../contract/errors.js';
import type { SubagentResult } from '../../contract/result.js';
import { parse } from '../../contract/schema.js';
import { isAlive } from '../../store/owner.js';
import { closing } from '../run/runs.js';
import type { Supervisor } from '../supervisor.js';
import { unknownChild } from '../tree/trees.js';
import { type Command, commandSchema, execute } from './commands.js';
import { askOwner, ControlServer } from './socket.js';

const RETRY_MS = 50;

/** One owner per run: gets each command to that owner, and takes over a run whose owner is dead. */
export class Owners {
  readonly server: ControlServer;

  constructor(private readonly supervisor: Supervisor) {
    this.server = new ControlServer(
      () => supervisor.store.read.folder,
      (command) => this.serve(parse(commandSchema, command)),
    );
  }

  async dispatch<T>(run: string, command: Command): Promise<T> {
    const { supervisor } = this;
    for (;;) {
      const owner = await this.claim(run);
      if (owner === undefined) return (await execute(supervisor, command)) as T;
      const answer = await askOwner<T>(owner, command, supervisor.draining);
      if (typeof answer === 'object') return answer.value;
      await sleep(RETRY_MS, supervisor.draining);
    }
  }

  /** Gives the address of the run's living owner, or nothing once that is us. */
  async claim(run: string): Promise<string | undefined> {
    const { draining, store } = this.supervisor;
    draining.throwIfAborted();
    const ours = await this.server.address();
    for (;;) {
      const owner = this.ownerOf(run);
      if (owner === ours) return undefined;
      if (owner !== null && (await isAlive(owner))) return owner;
      draining.throwIfAborted();
      store.replaceOwner(run, owner, ours);
      await store.commit();
    }
  }

  /** Lets go of a run that has nothing in memory, so that any process can take it at once. */
  async release(run: string): Promise<void> {
    this.supervisor.store.replaceOwner(run, await this.server.address(), null);
    this.supervisor.runs.forget(run);
  }

  private ownerOf(id: string): string | null {
    const { draining, store } = this.supervisor;
    draining.throwIfAborted();
    const run = store.read.run(id);
    if (!run) throw unknownChild(id);
    if (run.status !== 'loading') return run.owner;
    throw new SubagentError(
      'NOT_RESUMABLE',
      `The tasks of the run ${id} have not all been stored, so none was started.`,
    );
  }

  /** A caller that is told `DRAINING` asks again, until it finds the next owner or becomes it. */
  private async serve(command: Command): Promise<unknown> {
    const { draining, store } = this.supervisor;
    draining.throwIfAborted();
    const run = store.read.child(command.id)?.run ?? command.id;
    if (this.ownerOf(run) !== (await this.server.address())) throw closing();
    const value = await execute(this.supervisor, command);
    if ((value as SubagentResult | undefined)?.suspended) throw closing();
    return value;
  }
}
