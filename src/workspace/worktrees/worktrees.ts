import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import PQueue from 'p-queue';
import { invalid } from '../../contract/errors.js';
import type { FileRules, Sandbox } from '../../contract/policy.js';
import type { Artifact } from '../../contract/result.js';
import type { Processes } from '../../process/processes.js';
import { readIfThere } from '../../util/files/io.js';
import { isWithin } from '../../util/files/paths.js';
import { Git, toText } from '../git/git.js';
import { projectFiles } from '../problems/files.js';
import { type Report, readReport } from '../problems/report.js';
import { extrasOf, worktreeAround } from '../sandbox/origin.js';
import { setAside } from './aside.js';
import { branchOf, findBranch, nameOf, turnTrailerOf } from './branches.js';
import { withinCaches } from './build-caches.js';
import { artifactsOf, commitEdits, dropTurn } from './commits.js';
import { diffOf } from './diff.js';
import { IGNORED, keepIgnored } from './ignored.js';
import { prefixOf, repositoryFor } from './location.js';
import { Maker } from './maker.js';
import { applyPatch, makePatch, patchedTree } from './patches.js';
import { type Needs, type Preparation, writtenSince } from './prepare.js';
import { folderOf, leftBeside, pathsOf, type WorktreeRecord } from './record.js';
import { register, unregister } from './registry.js';
import { snapshot, switchFiles } from './snapshot.js';
import { startingCommit } from './starting-commit.js';

interface Entering {
  /** The commit to start from, in place of what `cwd` holds. */
  base?: string;
  /** The child may have edits in this turn's worktree, so a new one will not do in its place. */
  mayHaveEdits?: boolean;
  /** That of the commands that will run in it. By default, the widest that the config allows. */
  sandbox?: Sandbox;
  /** It gets nothing that any child has left, not even a build cache. */
  isCold?: boolean;
  signal?: AbortSignal;
}

/** Gives each child a detached worktree for a turn, and a branch only once it has changed something. */
export class Worktrees {
  private readonly work = new PQueue({ concurrency: 4 });
  /** Apart from the other work, since a setup command may take minutes. */
  private readonly creating = new PQueue({ concurrency: 4 });
  /** Git fails on finding another worktree half made or half removed. */
  private readonly registry = new PQueue({ concurrency: 1 });
  private readonly maker: Maker;
  private readonly busy = new Map<string, Promise<unknown>>();

  constructor(
    private readonly processes: Processes,
    readonly home: string,
    private readonly rules: FileRules,
    preparation: Preparation,
    private readonly sandbox: Sandbox,
  ) {
    this.maker = new Maker(processes, home, rules, preparation);
  }

  /** Makes the child's worktree, or finds it again after a crash or an earlier turn. Returns the folder to work in. */
  enter(childId: string, cwd: string, entering: Entering = {}): Promise<string> {
    const enter = async (): Promise<string> => {
      if (entering.mayHaveEdits) await this.requirePresent(childId, cwd);
      const found = await this.readRecord(childId);
      return folderOf(found && existsSync(found.worktree.top) ? found : await this.create(childId, cwd, entering));
    };
    return this.inOrder(childId, enter, this.creating);
  }

  /** The commit that a worktree for this child would start from now, if it were given no base. */
  async startOf(childId: string, git: Git, needs?: Needs): Promise<string> {
    const { environments } = needs ?? (await this.maker.needsOf(git));
    const origin = git.repository.top;
    const parent = isWithin(this.home, origin) ? await this.readRecord(basename(origin)) : undefined;
    await mkdir(this.home, { recursive: true, mode: 0o700 });
    return startingCommit(git, this.pathOf(childId, '.index'), this.rules, environments, parent?.readyAt);
  }

  /** Commits the child's edits to its branch, and removes the worktree. Files `reported` count even if ignored. */
  leave(
    childId: string,
    cwd: string,
    reported: readonly Artifact[] = [],
    turn = 1,
    describe = (_files: string[]): string => `Edits of ${childId}`,
  ): Promise<Artifact[]> {
    return this.inOrder(childId, async () => {
      await this.requirePresent(childId, cwd);
      const record = await this.readRecord(childId);
      const live = record && existsSync(record.worktree.top) ? record : undefined;
      const git = await Git.open(this.processes, live?.worktree ?? repositoryFor(cwd));
      const kept = this.pathOf(childId, IGNORED);
      const message = (files: string[]): string => `${describe(files)}\n\n${turnTrailerOf(childId, turn)}`;
      const saved = live && (await commitEdits(childId, git, live, reported, this.pathOf(childId, '.index'), message));
      const written = live ? pathsOf(live, reported) : [];
      const isCached = withinCaches(this.pathOf(childId), this.rules.commands?.cache);
      const isLeft = live && leftBeside(live, written);
      const hadIgnored = isLeft && (await keepIgnored(git, kept, (file) => !isCached(file) && isLeft(file)));
      const aside = live ? await setAside(childId, git, turn) : [];
      const branch = saved ?? (await findBranch(childId, git));
      const artifacts = [...(await artifactsOf(childId, git, branch, record?.prefix ?? prefixOf(git, cwd))), ...aside];
      // A cache would carry such a file to the next child.
      const isReusable = live && !written.some(isCached);
      // The edits are safe, so it is no failure if the folder cannot be removed.
      const recycle = (): Promise<void> => this.maker.recycle(this.pathOf(childId), Boolean(hadIgnored));
      await this.remove(childId, git, isReusable ? recycle : undefined).catch(() => {});
      return existsSync(kept) ? [...artifacts, { type: 'ignored', path: kept }] : artifacts;
    });
  }

  /** Takes the edits of the child's latest turn off its branch, and forgets its worktree. */
  dropEdits(childId: string, cwd: string, turn: number): Promise<void> {
    return this.inOrder(childId, async () => {
      const git = await Git.open(this.processes, repositoryFor(cwd));
      await this.remove(childId, git);
      if (turn === 1) await rm(this.pathOf(childId, IGNORED), { recursive: true, force: true });
      await dropTurn(childId, git, turn);
    });
  }

  /** For a child whose edits are kept as a patch: makes its worktree afresh, with that applied. */
  restore(childId: string, cwd: string, patch: string): Promise<string> {
    return this.inOrder(childId, async () => {
      const record = await this.create(childId, cwd);
      if (patch) await applyPatch(await Git.open(this.processes, record.worktree), patch);
      return folderOf(record);
    });
  }

  /** The edits so far, as files and a patch. The last diff also has nested repositories, and what git ignores. */
  diff(childId: string, reported: readonly Artifact[], isLast: boolean): Promise<Artifact[]> {
    return this.inOrder(childId, async () => {
      const record = await this.recordOf(childId);
      const git = await Git.open(this.processes, record.worktree);
      return diffOf(git, record, reported, isLast, (ending) => this.pathOf(childId, ending));
    });
  }

  /** What a command in the child's worktree found wrong with the files there, apart from those that git ignores. */
  reportIn(childId: string, output: string): Promise<Report> {
    return this.inOrder(childId, async () => {
      const { worktree, prefix } = await this.recordOf(childId);
      const git = await Git.open(this.processes, worktree);
      const files = await git.list(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
      // A confined command sees the worktree at the checkout's path, and children are told of their files by that.
      const top = worktreeAround(worktree.top)?.checkout ?? worktree.top;
      return readReport(output.replaceAll(`${worktree.top}/`, `${top}/`), projectFiles(files.map(toText), prefix, top));
    });
  }

  /** A text that is the same for children whose folders hold the same files, where that can be told. */
  fingerprint(childId: string): Promise<string | undefined> {
    return this.inOrder(childId, async () => {
      const { worktree, prefix } = await this.recordOf(childId);
      const git = await Git.open(this.processes, worktree);
      const key = await this.maker.keyIfPlain(git).catch(() => undefined);
      if (!key) return undefined;
      const index = this.pathOf(childId, '.index');
      // It throws if a change needs a filter that we do not run, and would be missing from the tree.
      return snapshot(git, { index }).then(
        (tree) => [key, prefix, tree].join(),
        () => undefined,
      );
    });
  }

  /** Runs `work`, and then undoes what that changed in the child's worktree, apart from what git ignores. */
  async undoing<T>(childId: string, work: () => Promise<T>): Promise<T> {
    const git = await Git.open(this.processes, (await this.recordOf(childId)).worktree);
    const index = this.pathOf(childId, '.index');
    const store = (): Promise<string> => this.inOrder(childId, () => snapshot(git, { index, skipsUnfiltered: true }));
    const undo = async (before: string): Promise<void> => {
      const after = await store();
      if (after !== before) await this.inOrder(childId, () => switchFiles(git, index, after, before));
    };
    // A kill leaves the note behind, and the same work is then the next thing to be done here.
    const note = this.pathOf(childId, '.undo');
    const cutOff = readIfThere(note);
    if (cutOff) await undo(cutOff);
    const before = cutOff || (await store());
    if (!cutOff) await writeFile(note, before);
    try {
      return await work();
    } finally {
      await undo(before);
      await rm(note, { force: true });
    }
  }

  /** Makes a patch the only edits in the child's worktree. */
  replaceEdits(childId: string, patch: string): Promise<void> {
    return this.inOrder(childId, async () => {
      const { worktree, start, readyAt } = await this.recordOf(childId);
      const git = await Git.open(this.processes, worktree);
      const index = this.pathOf(childId, '.index');
      await switchFiles(
        git,
        index,
        await snapshot(git, { index, takes: writtenSince(readyAt) }),
        await patchedTree(git, index, start, patch),
      );
    });
  }

  /** All the edits on the child's branch. */
  async patchOf(childId: string, cwd: string): Promise<string> {
    const git = await Git.open(this.processes, repositoryFor(cwd));
    const branch = await findBranch(childId, git);
    return branch ? makePatch(git, branch.base, branch.tip, this.pathOf(childId, '.attributes')) : '';
  }

  /** The ignored files and folders of a checkout that its worktrees do not get. */
  async leftOut(cwd: string): Promise<string[]> {
    return this.maker.leftOut(await Git.open(this.processes, repositoryFor(cwd)));
  }

  async dropBranch(childId: string, cwd: string): Promise<void> {
    const git = await Git.open(this.processes, repositoryFor(cwd));
    await this.registry.add(() => git.updateRef(['-d', `refs/heads/${branchOf(childId)}`]));
  }

  discard(childId: string, cwd: string): Promise<void> {
    return this.inOrder(childId, async () => this.remove(childId, await Git.open(this.processes, repositoryFor(cwd))));
  }

  /** Runs `work` in a worktree that is removed afterwards, even if we die: its run may never be stored. */
  async withScratch<T>(
    run: string,
    cwd: string,
    entering: Entering,
    work: (folder: string, id: string) => Promise<T>,
  ): Promise<T> {
    // The reaper may still be removing an earlier one when the run is resumed.
    const id = nameOf(`${run}-scratch-${randomUUID().slice(0, 8)}`);
    const cancel = this.processes.cleanUpAfterCrash('#built/src/workspace/worktrees/leftovers', {
      home: this.home,
      id,
    });
    try {
      return await work(await this.enter(id, cwd, entering), id);
    } finally {
      await this.discard(id, cwd).finally(cancel);
    }
  }

  /** Discards a worktree in which nothing is left running, and keeps its files and build caches for the next child. */
  release(childId: string, cwd: string): Promise<void> {
    return this.inOrder(childId, async () => {
      const git = await Git.open(this.processes, repositoryFor(cwd));
      await this.remove(childId, git, () => this.maker.recycle(this.pathOf(childId), true));
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.busy.values());
    await this.maker.close();
  }

  private inOrder<T>(childId: string, work: () => Promise<T>, queue = this.work): Promise<T> {
    const result = Promise.resolve(this.busy.get(childId)).then(() => queue.add(work));
    const forget = (): unknown => this.busy.get(childId) === done && this.busy.delete(childId);
    const done: Promise<unknown> = result.then(forget, forget);
    this.busy.set(childId, done);
    return result;
  }

  /** `gc` removes what lies at such a path with the run whose id it begins with. */
  pathOf(childId: string, ending = ''): string {
    return join(this.home, nameOf(childId) + ending);
  }

  /** Someone has deleted its folder. Git may still know of it when our record has gone too. */
  private async requirePresent(childId: string, cwd: string): Promise<void> {
    const top = this.pathOf(childId);
    if (existsSync(top)) return;
    const repository = repositoryFor(cwd);
    if (!(await this.readRecord(childId)) && !existsSync(join(repository.commonDir, 'worktrees', basename(top))))
      return;
    await this.remove(childId, Git.forObjects(this.processes, repository));
    throw new Error(`Its worktree ${top} has vanished, with this turn's edits; retry the task with --restart.`);
  }

  private async recordOf(childId: string): Promise<WorktreeRecord> {
    const record = await this.readRecord(childId);
    if (record && existsSync(record.worktree.top)) return record;
    throw new Error(`The worktree of ${childId} is gone.`);
  }

  private async readRecord(childId: string): Promise<WorktreeRecord | undefined> {
    const file = this.pathOf(childId, '.json');
    const record: WorktreeRecord | undefined = existsSync(file) ? JSON.parse(await readFile(file, 'utf8')) : undefined;
    if (!record || record.worktree.top === this.pathOf(childId)) return record;
    throw new Error(`The state folder has moved, so the edits in ${this.pathOf(childId)} must be recovered by hand.`);
  }

  private async create(childId: string, cwd: string, entering: Entering = {}): Promise<WorktreeRecord> {
    const { base, signal, sandbox = this.sandbox, isCold = false } = entering;
    const git = await Git.open(this.processes, repositoryFor(cwd));
    const prefix = prefixOf(git, cwd);
    if (prefix && (await git.run(['check-ignore', '--', `./${prefix}`], { isQuery: true }))) {
      throw invalid(`Git ignores ${cwd}, so edits in a worktree would be lost; run git init there, or drop isolation.`);
    }
    await this.remove(childId, git);
    await mkdir(this.home, { recursive: true, mode: 0o700 });

    const earlier = await findBranch(childId, git);
    const isNested = isWithin(this.home, git.repository.top);
    const needs = await this.maker.needsOf(git);
    const start = earlier?.tip ?? base ?? (await this.startOf(childId, git, needs));
    const top = this.pathOf(childId);
    const { worktree, readyAt } = await this.maker.make({
      ...{ source: git, needs, start, sandbox, isCold, signal },
      hasEdits: Boolean(earlier || base || isNested),
      register: () => this.registry.add(() => register(git, top, start)),
    });

    const record: WorktreeRecord = { worktree, prefix, base: earlier?.base ?? start, start, readyAt };
    await writeFile(this.pathOf(childId, '.new'), JSON.stringify(record), { flush: true });
    await rename(this.pathOf(childId, '.new'), this.pathOf(childId, '.json'));
    return record;
  }

  /** `recycle` may take the files, once no record speaks of them. */
  private async remove(childId: string, git: Git, recycle?: () => Promise<void>): Promise<void> {
    const top = this.pathOf(childId);
    for (const ending of ['.json', '.undo']) await rm(top + ending, { force: true });
    await recycle?.().catch(() => {});
    this.maker.forget(top);
    await this.registry.add(() => unregister(git, top));
    for (const folder of [top, extrasOf(top)]) await rm(folder, { recursive: true, force: true });
  }
}
