import { join } from 'node:path';
import type { FileRules, Sandbox } from '../../contract/policy.js';
import type { Processes } from '../../process/processes.js';
import { isWithin, outermost } from '../../util/files/paths.js';
import type { Git } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { movesFolders } from '../sandbox/commands.js';
import { statOf } from '../sandbox/stamps.js';
import { cachesIn, type IsCache } from './build-caches.js';
import { differenceOf, takeInventory } from './inventory.js';
import { copiesPackages } from './package-copies.js';
import { ignoredIn, momentBetween, type Needs, needsOf, type Preparation, prepare, settleIn } from './prepare.js';
import { cleanUp, indexOf, type Ready, reuse, Spares } from './spares.js';

export interface Order {
  /** In the checkout that the worktree is made from. */
  source: Git;
  needs: Needs;
  start: string;
  /** `start` has a model's edits. */
  hasEdits: boolean;
  sandbox: Sandbox;
  /** It must have nothing that any child has left, not even in a cache, and must leave nothing to another. */
  isCold: boolean;
  signal?: AbortSignal;
  /** Makes the worktree afresh, with no files. */
  register(): Promise<Repository>;
}

/** Fills worktrees with files: a spare one's if there is one, and otherwise new ones. */
export class Maker {
  private readonly spares: Spares;
  /** By their tops, the worktrees in use that may become spares. */
  private readonly reusable = new Map<string, Ready>();

  constructor(
    processes: Processes,
    private readonly home: string,
    private readonly rules: FileRules,
    private readonly preparation: Preparation,
  ) {
    this.spares = new Spares(processes);
  }

  private readonly cachesIn = (top: string): IsCache => cachesIn(top, this.rules.commands?.cache);

  needsOf(source: Git): Promise<Needs> {
    return needsOf(source, this.preparation, this.home);
  }

  /** Files from before `readyAt` were put there for the child. */
  async make(order: Order): Promise<{ worktree: Repository; readyAt: number }> {
    const { source, needs, start, hasEdits, sandbox, isCold, signal } = order;
    const preparation = {
      ...this.preparation,
      writesPackages: this.preparation.writesPackages || copiesPackages(this.rules),
    };
    const from = source.repository.top;
    // Setup has the network, so it must not run what a model wrote. Such edits are checked out after it.
    const first = (preparation.setup && hasEdits && (await source.lookUp('HEAD'))) || start;
    const key = JSON.stringify([from, sandbox, preparation.writesPackages, preparation.setup && first, needs]);

    let worktree = await order.register();
    const { top } = worktree;
    const git = source.at(worktree);
    const spare = isCold ? undefined : this.spares.take(key);
    let origin =
      spare &&
      (await reuse(spare, git, start, this.cachesIn).then(
        () => settleIn(worktree, spare.origin, spare.top),
        () => undefined,
      ));
    if (!origin) {
      if (spare) {
        await cleanUp(spare).catch(() => {});
        worktree = await order.register();
      }
      const checkOut = (commit: string): Promise<string> =>
        source.at(worktree).run(['read-tree', '--reset', '-u', commit]);
      await checkOut(first);
      origin = await prepare(from, source.at(worktree), needs, { ...preparation, sandbox, isCold, signal });
      if (preparation.setup) await checkOut(start);
    }

    const readyAt = await momentBetween(`${top}.new`);
    // What a setup wrote may hold the path at which it ran.
    const canMove = !preparation.setup || (movesFolders(sandbox) && preparation.isSetupConfined);
    const inventory = !isCold && canMove && (await takeInventory(top, this.cachesIn(top)).catch(() => undefined));
    if (inventory)
      this.reusable.set(top, { key, top, origin, start, readyAt, inventory, index: indexOf(source.at(worktree)) });
    return { worktree, readyAt };
  }

  async leftOut(source: Git): Promise<string[]> {
    const { environments, copies } = await this.needsOf(source);
    const isGiven = (path: string): boolean =>
      [...environments, ...copies].some((each) => isWithin(each, path) || isWithin(path, each));
    const isCache = this.cachesIn(source.repository.top);
    return outermost(await ignoredIn(source)).filter((path) => !isGiven(path) && !isCache(path, true));
  }

  /** How a worktree was prepared, if git can see all that has changed in it since, caches aside. */
  async keyIfPlain(git: Git): Promise<string | undefined> {
    const { top } = git.repository;
    const ready = this.reusable.get(top);
    if (!ready) return undefined;
    const { changed, lost } = await differenceOf(top, ready.inventory, ready.readyAt, this.cachesIn(top));
    const touched = [...changed, ...lost];
    // Git knows nothing of a folder's mode, or of an empty one.
    if (changed.some((path) => statOf(join(top, path))?.isDirectory())) return undefined;
    const input = Buffer.from(touched.map((path) => `./${path}\0`).join('')).toString('latin1');
    const ignored = touched.length > 0 && (await git.run(['check-ignore', '-z', '--stdin'], { input, isQuery: true }));
    return ignored ? undefined : ready.key;
  }

  /** Keeps the files of a worktree whose edits are safe, if it can. */
  async recycle(top: string, hasLostOutputs: boolean): Promise<void> {
    const ready = this.reusable.get(top);
    if (ready) await this.spares.keep(ready, hasLostOutputs);
  }

  forget(top: string): void {
    this.reusable.delete(top);
  }

  close(): Promise<void> {
    return this.spares.close();
  }
}
