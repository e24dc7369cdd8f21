import { notResumable } from '../../contract/errors.js';
import type { Logger } from '../../contract/logger.js';
import { isAlive } from '../../store/owner.js';
import type { Store } from '../../store/store.js';
import { unknownChild } from '../tree/trees.js';

/** Each run has one owner, which is known by the address of its socket. This takes over runs whose owner is dead. */
export class Ownership {
  constructor(
    private readonly store: Store,
    readonly address: () => Promise<string>,
    readonly draining: AbortSignal,
    private readonly log: Logger,
  ) {}

  /** Gives the address of the run's living owner, or nothing once that is us. */
  async claim(run: string): Promise<string | undefined> {
    this.draining.throwIfAborted();
    const ours = await this.address();
    for (let owner = this.ownerOf(run); owner !== ours; owner = this.ownerOf(run)) {
      if (owner !== null && (await isAlive(owner))) return owner;
      this.draining.throwIfAborted();
      if (owner !== null) this.log('info', 'Taking over a run whose owner is gone', { run });
      this.store.replaceOwner(run, owner, ours);
      await this.store.commit();
    }
    return undefined;
  }

  async owns(id: string): Promise<boolean> {
    this.draining.throwIfAborted();
    return this.ownerOf(this.store.read.child(id)?.run ?? id) === (await this.address());
  }

  private ownerOf(id: string): string | null {
    this.draining.throwIfAborted();
    const run = this.store.read.run(id);
    if (!run) throw unknownChild(id);
    if (run.status !== 'loading') return run.owner;
    throw notResumable(`The tasks of the run ${id} have not all been stored, so none was started.`);
  }
}
