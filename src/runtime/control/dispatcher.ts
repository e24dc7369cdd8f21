import { parse } from '../../contract/parse.js';
import type { SubagentResult } from '../../contract/result.js';
import { askOwner } from '../../store/owner.js';
import type { RunChanges, RunRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { sleep } from '../../util/abort.js';
import type { Ownership } from '../run/ownership.js';
import { closing } from '../tree/lifecycle.js';
import { type Command, type Commands, requestSchema } from './commands.js';

const RETRY_MS = 50;

/** Gets each command to its run's owner, which may be this process or another. */
export class Dispatcher {
  constructor(
    private readonly store: Store,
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

  /**
   * For a command that starts no work. If the run's owner is dead, only its record is changed. Taking the run would have
   * a later `resume` carried out here, with a config that is not the run's. It gives the owner's answer, if one lives.
   */
  async steer<T>(command: Command, change: (record: RunRecord) => RunChanges): Promise<T | undefined> {
    const { store, ownership, draining } = this;
    for (; ; await sleep(RETRY_MS, draining)) {
      const owner = ownership.ownerOf(command.id);
      const answer = await askOwner<T>(owner, command, draining);
      if (typeof answer === 'object') return answer.value;
      if (answer === 'lost') continue;
      draining.throwIfAborted();
      const record = store.read.run(command.id);
      if (record) store.changeOwnerlessRun(record.id, owner, change(record));
      await store.commit();
      if (ownership.ownerOf(command.id) === owner) return undefined;
    }
  }

  /** Answers another process. One that is told `DRAINING` asks again, until it finds the next owner or becomes it. */
  async serve(asked: unknown): Promise<unknown> {
    const command = parse(requestSchema, asked);
    // Answered while we close too, since results may come until we have.
    if (command.type === 'work') return this.commands.workOn(command.id);
    if (this.draining.aborted) throw closing();
    if (command.type === 'let-go') {
      this.ownership.expectDeletion();
      return this.commands.letGo(command.runs);
    }
    if (!(await this.ownership.owns(command.id))) throw closing();
    const value = await this.commands.execute(command);
    if ((value as SubagentResult | undefined)?.suspended && this.draining.aborted) throw closing();
    return value;
  }
}
