import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join, relative, resolve } from 'node:path';
import PQueue from 'p-queue';
import { invalid, messageOf } from '../contract/errors.js';
import type { FileRules } from '../contract/policy.js';
import type { Artifact } from '../contract/result.js';
import { readIfThere } from '../files/io.js';
import { isWithin, realPath, repositoryOf, slashed } from '../files/paths.js';
import { findGit, Git } from '../git/git.js';
import { type Repository, repositoryAt } from '../git/repository.js';
import type { Processes } from '../process/processes.js';
import { Access } from '../sandbox/access.js';
import { isSecretFile } from '../sandbox/scan.js';
import { setAside } from './aside.js';
import { branchOf, findBranch, nameOf, trailerOf, turnTrailerOf, UNCOMMITTED } from './branches.js';
import { IGNORED, keepIgnored, portableIgnored } from './ignored.js';
import { applyPatch, changedFiles, makePatch, patchedTree } from './patches.js';
import { momentBetween, type Preparation, prepare, writtenSince } from './prepare.js';
import { register, unregister } from './registry.js';
import { snapshot, switchFiles } from './snapshot.js';

/** Stored beside a worktree while it may hold edits that are not on a branch yet. */
interface WorktreeRecord {
  worktree: Repository;
  /** The child's folder, from the top. */
  prefix: string;
  /** The commits that the child's first turn and this turn began from. */
  base: string;
  start: string;
  /** Untracked files from before this time were put there for the child, and are not its work. */
  readyAt?: number;
}

interface Entering {
  /** The commit to start from, in place of what `cwd` holds. */
  base?: string;
  /** The child may have edits in this turn's worktree, so a new one will not do in its place. */
  mayHaveEdits?: boolean;
  signal?: AbortSignal;
}

export function repositoryFor(cwd: string): Repository {
  if (!findGit()) throw invalid('isolation: worktree needs git, which is not on the PATH.');
  const top = repositoryOf(realPath(cwd));
  const repository = top && repositoryAt(top);
  if (repository) return repository;
  const cause = top
    ? `${top}/.git is not that folder's own; try git worktree repair`
    : `${cwd} is in none; run git init`;
  throw invalid(`isolation: worktree needs a git repository, and ${cause}.`);
}

/** Gives each child a detached worktree for a turn, and a branch only once it has changed something. */
export class Worktrees {
  private readonly work = new PQueue({ concurrency: 4 });
  /** Apart from the other work, since a setup command may take minutes. */
  private readonly creating = new PQueue({ concurrency: 4 });
  /** Git fails on finding another worktree half made or half removed. */
  private readonly registry = new PQueue({ concurrency: 1 });
  private readonly busy = new Map<string, Promise<unknown>>();

  constructor(
    private readonly processes: Processes,
    readonly home: string,
    private readonly rules: FileRules,
    private readonly preparation: Preparation,
  ) {}

  /** Makes the child's worktree, or finds it again after a crash or an earlier turn. Returns the folder to work in. */
  enter(childId: string, cwd: string, entering: Entering = {}): Promise<string> {
    const enter = async (): Promise<string> => {
      if (entering.mayHaveEdits) await this.requirePresent(childId, cwd);
      const found = await this.readRecord(childId);
      return folderOf(found && existsSync(found.worktree.top) ? found : await this.create(childId, cwd, entering));
    };
    return this.inOrder(childId, enter, this.creating);
  }

  /** Commits the child's edits to its branch, and removes the worktree. Files `reported` count even if ignored. */
  leave(
    childId: string,
    cwd: string,
    reported: readonly Artifact[] = [],
    turn = 1,
    title = `Edits of ${childId}`,
  ): Promise<Artifact[]> {
    return this.inOrder(childId, async () => {
      await this.requirePresent(childId, cwd);
      const record = await this.readRecord(childId);
      const live = record && existsSync(record.worktree.top) ? record : undefined;
      const git = await Git.open(this.processes, live?.worktree ?? repositoryFor(cwd));
      const kept = this.pathOf(childId, IGNORED);
      if (live) {
        await this.save(childId, git, live, reported, `${title}\n\n${turnTrailerOf(childId, turn)}`);
        await keepIgnored(git, kept, leftBeside(live, pathsOf(live, reported)));
      }
      const aside = live ? await setAside(childId, git, turn) : [];
      const artifacts = [...(await this.artifacts(childId, git, record?.prefix ?? prefixOf(git, cwd))), ...aside];
      // The edits are safe, so it is no failure if the folder cannot be removed.
      await this.remove(childId, git).catch(() => {});
      return existsSync(kept) ? [...artifacts, { type: 'ignored', path: kept }] : artifacts;
    });
  }

  /** Takes the edits of the child's latest turn off its branch, and forgets its worktree. */
  dropEdits(childId: string, cwd: string, turn: number): Promise<void> {
    return this.inOrder(childId, async () => {
      const git = await Git.open(this.processes, repositoryFor(cwd));
      const ref = `refs/heads/${branchOf(childId)}`;
      await this.remove(childId, git);
      if (turn === 1) await rm(this.pathOf(childId, IGNORED), { recursive: true, force: true });
      const branch = await findBranch(childId, git);
      if (!branch) return;
      const ofTurn = await git.run([
        'rev-list',
        `--grep=^${turnTrailerOf(childId, turn)}$`,
        `${branch.base}..${branch.tip}`,
      ]);
      const [first] = ofTurn.match(/[\da-f]+/g)?.slice(-1) ?? [];
      const before = turn === 1 ? branch.base : first ? await git.lookUp(`${first}^`) : branch.tip;
      await git.updateRef(before === branch.base ? ['-d', ref] : [ref, before]);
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
      const store = (forced: string[]): Promise<string> =>
        snapshot(git, {
          index: this.pathOf(childId, '.index'),
          flattens: isLast,
          forced,
          takes: writtenSince(record.readyAt),
        });
      const patch = (from: string, to: string): Promise<string> =>
        makePatch(git, from, to, this.pathOf(childId, '.attributes'));
      const written = pathsOf(record, reported);
      const tree = await store(written);
      const artifacts: Artifact[] = [
        { type: 'patch', diff: await patch(record.base, tree) },
        ...(await changedFiles(git, record.base, tree, record.prefix)),
      ];
      if (!isLast) return artifacts;

      // Ignored files get their own patch, since it fails to apply if one, such as a build's output, exists already.
      const portable = await portableIgnored(git, leftBeside(record, written));
      const sent = [...written, ...portable];
      if (portable.length > 0) artifacts.push({ type: 'ignored-files', patch: await patch(tree, await store(sent)) });
      const kept = this.pathOf(childId, IGNORED);
      await keepIgnored(git, kept, leftBeside(record, sent));
      return existsSync(kept) ? [...artifacts, { type: 'ignored', path: kept }] : artifacts;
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

  async dropBranch(childId: string, cwd: string): Promise<void> {
    const git = Git.forObjects(this.processes, repositoryFor(cwd));
    await this.registry.add(() => git.updateRef(['-d', `refs/heads/${branchOf(childId)}`]));
  }

  discard(childId: string, cwd: string): Promise<void> {
    return this.inOrder(childId, async () => this.remove(childId, await Git.open(this.processes, repositoryFor(cwd))));
  }

  async settled(): Promise<void> {
    await Promise.all(this.busy.values());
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

  private async create(childId: string, cwd: string, { base, signal }: Entering = {}): Promise<WorktreeRecord> {
    const git = await Git.open(this.processes, repositoryFor(cwd));
    const prefix = prefixOf(git, cwd);
    if (prefix && (await git.run(['check-ignore', '--', `./${prefix}`], { isQuery: true }))) {
      throw invalid(`Git ignores ${cwd}, so edits in a worktree would be lost; run git init there, or drop isolation.`);
    }
    await this.remove(childId, git);
    await mkdir(this.home, { recursive: true, mode: 0o700 });

    const earlier = await findBranch(childId, git);
    const start = earlier?.tip ?? base ?? (await this.startingCommit(childId, git));
    const top = this.pathOf(childId);
    await this.registry.add(() => register(git, top, start));
    const worktree = repositoryAt(top);
    if (!worktree) throw new Error(`git made no worktree in ${top}.`);
    // Setup has the network, so it must not run what a model wrote. Such edits are checked out after it.
    const hasEdits = earlier || base || isWithin(this.home, git.repository.top);
    const first = (this.preparation.setup && hasEdits && (await git.lookUp('HEAD'))) || start;
    const checkOut = (commit: string): Promise<string> => git.at(worktree).run(['read-tree', '--reset', '-u', commit]);
    await checkOut(first);
    const isPrepared = await prepare(git, worktree, this.preparation, signal);
    if (this.preparation.setup) await checkOut(start);
    const readyAt = isPrepared ? await momentBetween(this.pathOf(childId, '.new')) : undefined;

    const record: WorktreeRecord = { worktree, prefix, base: earlier?.base ?? start, start, readyAt };
    await writeFile(this.pathOf(childId, '.new'), JSON.stringify(record), { flush: true });
    await rename(this.pathOf(childId, '.new'), this.pathOf(childId, '.json'));
    return record;
  }

  /** HEAD, or a commit on top of it with the uncommitted work. Untracked secrets stay out of history. */
  private async startingCommit(childId: string, git: Git): Promise<string> {
    const { top } = git.repository;
    const isOwn = writtenSince(isWithin(this.home, top) ? (await this.readRecord(basename(top)))?.readyAt : undefined);
    const rules = { ...this.rules, allowRead: [] };
    const access = new Access({ cwd: git.repository.top, sandbox: 'read-only', rules });
    const tree = await snapshot(git, {
      index: this.pathOf(childId, '.index'),
      skipsUnfiltered: true,
      takes: (path) => isOwn(path) && !access.isSecret(path, false) && !isSecretFile(access, path),
    });
    const head = await git.lookUp('HEAD');
    const header = head && (await git.run(['cat-file', 'commit', head]));
    if (header.startsWith(`tree ${tree}`)) return head;
    // With HEAD's date, siblings get the very same commit, and so merge with each other cleanly.
    const date = `@${/^committer .*> (\d+ \S+)$/m.exec(header)?.[1] ?? '0 +0000'}`;
    return git.commit(tree, head, UNCOMMITTED, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
  }

  private async save(
    childId: string,
    git: Git,
    record: WorktreeRecord,
    reported: readonly Artifact[],
    message: string,
  ): Promise<void> {
    const { worktree, base, start } = record;
    const forced = pathsOf(record, reported);
    try {
      const tree = await snapshot(git, {
        index: this.pathOf(childId, '.index'),
        flattens: true,
        forced,
        takes: writtenSince(record.readyAt),
      });
      if (tree === (await git.lookUp(`${start}^{tree}`))) return;
      const commit = await git.commit(tree, start, `${message}\n${trailerOf(childId)}${base}`);
      const ref = `refs/heads/${branchOf(childId)}`;
      // Only we write this branch, so a lock on it is left from our own crash.
      await rm(join(worktree.commonDir, `${ref}.lock`), { force: true }).catch(() => {});
      await git.updateRef([ref, commit]);
    } catch (error) {
      throw new Error(`The edits could not be committed, and are still in ${worktree.top}: ${messageOf(error)}`);
    }
  }

  private async artifacts(childId: string, git: Git, prefix: string): Promise<Artifact[]> {
    const branch = await findBranch(childId, git);
    if (!branch) return [];
    return [{ type: 'branch', name: branchOf(childId) }, ...(await changedFiles(git, branch.base, branch.tip, prefix))];
  }

  private async remove(childId: string, git: Git): Promise<void> {
    for (const ending of ['.json', '.undo']) await rm(this.pathOf(childId, ending), { force: true });
    await this.registry.add(() => unregister(git, this.pathOf(childId)));
  }
}

const folderOf = ({ worktree, prefix }: WorktreeRecord): Promise<string> => folderIn(worktree.top, prefix);

/** A child may have made that folder into a link, and a sandbox is drawn around wherever its folder leads. */
export async function folderIn(top: string, prefix: string): Promise<string> {
  const folder = join(top, prefix);
  if (!isWithin(top, realPath(folder)))
    throw new Error(`${prefix} has become a link that leads out of the repository.`);
  await mkdir(folder, { recursive: true });
  return folder;
}

const pathsOf = ({ worktree, prefix }: WorktreeRecord, reported: readonly Artifact[]): string[] =>
  reported.flatMap((each) => (each.type === 'file' ? resolve(worktree.top, prefix, each.path) : []));

function leftBeside({ readyAt }: WorktreeRecord, saved: string[]): (file: string) => boolean {
  const skipped = new Set(saved);
  return (file) => !skipped.has(file) && writtenSince(readyAt)(file);
}

const prefixOf = (git: Git, cwd: string): string => slashed(relative(git.repository.top, realPath(cwd)));
