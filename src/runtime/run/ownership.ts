import { notResumable, unknownChild } from '../../contract/errors.js';
import { isAlive } from '../../store/owner.js';
import type { Store } from '../../store/store.js';
import type { Logger } from '../../util/logger.js';

/** Each run has one owner, which is known by the address of its socket. This takes over runs whose owner is dead. */
export class Ownership {
  private deletion: Promise<unknown> | undefined;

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
    await this.deletionDone();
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
    const ours = await this.address();
    await this.deletionDone();
    this.draining.throwIfAborted();
    return this.ownerOf(this.store.read.child(id)?.run ?? id) === ours;
  }

  /** `gc` is deleting some of our runs. Until it has, the store cannot say which we still own. */
  expectDeletion(): void {
    const deletion = this.store.afterDeletion().then(() => {
      if (this.deletion === deletion) this.deletion = undefined;
    });
    this.deletion = deletion;
  }

  private async deletionDone(): Promise<void> {
    while (this.deletion) await this.deletion;
  }

  /** The address of the owner that last took the run, which may be dead. */
  ownerOf(id: string): string | null {
    this.draining.throwIfAborted();
    const run = this.store.read.run(id);
    if (!run) throw unknownChild(id);
    if (run.status !== 'loading') return run.owner;
    throw notResumable(`The tasks of the run ${id} have not all been stored, so none was started.`);
  }
}
