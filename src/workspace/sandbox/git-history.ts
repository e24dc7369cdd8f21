import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { deflateSync } from 'node:zlib';
import type { Processes } from '../../process/processes.js';
import { pathsIn } from '../../util/files/io.js';
import { isWithin } from '../../util/files/paths.js';
import { Git, toText } from '../git/git.js';
import { type Repository, repositoryAt } from '../git/repository.js';
import type { Access } from './access.js';
import { MAX_KEY_BYTES, mayHoldSecret } from './protected.js';
import type { Scan } from './scan.js';
import { stampOf, statOf } from './stamps.js';

/** A repository's folder of objects that holds a secret, and a copy without it. With no copy, it could not be read. */
export interface Censored {
  objects: string;
  copy: string | undefined;
}

const MAX_COMMITS = 20_000;
/** In a longer history HEAD may be older than all of those, so this many commits up to HEAD are taken too. */
const MAX_COMMITS_OF_HEAD = 100;
const WITHHELD = '[Withheld: this file may hold secrets.]\n';
const ALL = ['--all', '--reflog', '--ignore-missing'];

const histories = new WeakMap<Processes, Map<string, History>>();

/** Git can show any file that was ever committed or staged. Returns the repositories whose history holds a secret. */
export async function censorHistories(
  processes: Processes,
  access: Access,
  { lockedByName }: Scan,
): Promise<Censored[]> {
  const { root } = access;
  const tops = new Set([root, ...lockedByName.filter((path) => basename(path) === '.git').map(dirname)]);
  const seen = [root, repositoryAt(root)?.commonDir ?? root];
  const known = histories.get(processes) ?? new Map<string, History>();
  histories.set(processes, known);

  const censored: Censored[] = [];
  for (const repository of [...tops].flatMap((top) => repositoryAt(top) ?? [])) {
    const objects = join(repository.commonDir, 'objects');
    if (!seen.some((folder) => isWithin(folder, objects)) || !existsSync(objects)) continue;
    if (known.get(objects)?.isLost) known.delete(objects);
    const history = known.get(objects) ?? new History(processes, objects);
    known.set(objects, history);
    await history.update(repository, access).then(
      (copy) => copy && censored.push({ objects, copy }),
      () => censored.push({ objects, copy: undefined }),
    );
  }
  return censored;
}

class History {
  private tips: string[] = [];
  /** The tips and the indexes when they were last looked at. Listing an index takes as long as it is large. */
  private state: string | undefined;
  private readonly harmless = new Set<string>();
  private readonly secret = new Set<string>();
  private readonly heads = new Set<string>();
  /** The history is longer than `MAX_COMMITS`, so its older objects were not looked at. */
  private isPartial = false;
  private copy: string | undefined;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly processes: Processes,
    private readonly objects: string,
  ) {}

  /** Systems clear out old temporary files. */
  get isLost(): boolean {
    return this.copy !== undefined && !existsSync(this.copy);
  }

  update(repository: Repository, access: Access): Promise<string | undefined> {
    const updated = this.last.then(() => this.catchUp(Git.forObjects(this.processes, repository), access));
    this.last = updated.catch(() => {});
    return updated;
  }

  private async catchUp(git: Git, access: Access): Promise<string | undefined> {
    const tips = lines(await git.run(['rev-list', '--no-walk', ...ALL]));
    const state = [...tips, ...indexStamps(git.repository)].join();
    const latest =
      state === this.state
        ? []
        : await objectsOf(git, batch(this.tips, '^'), MAX_COMMITS, [...ALL, '--indexed-objects']);
    this.isPartial ||= latest.filter((line) => !line.includes(' ')).length >= MAX_COMMITS;
    const head = this.isPartial && (await git.lookUp('HEAD'));
    const checkedOut = head && !this.heads.has(head) ? await objectsOf(git, batch([head]), MAX_COMMITS_OF_HEAD) : [];
    const paths = new Map<string, string>();
    // Git stops at a branch or tag whose commit is missing.
    for (const line of [...latest, ...checkedOut, ...tips]) {
      const [id = ''] = line.split(' ', 1);
      if (!this.harmless.has(id) && !this.secret.has(id)) paths.set(id, toText(line.slice(id.length + 1)));
    }
    const secret = await secretsAmong(paths, git, access);
    const harmless = [...paths.keys()].filter((id) => !secret.has(id));
    if (this.copy || secret.size > 0 || this.isPartial) {
      const copy = this.copy ?? (await this.processes.scratch());
      await this.fill(git, copy, this.copy ? harmless : [...this.harmless, ...harmless], secret);
      this.copy = copy;
    }
    for (const id of harmless) this.harmless.add(id);
    for (const id of secret) this.secret.add(id);
    if (head) this.heads.add(head);
    this.tips = tips;
    this.state = state;
    return this.copy;
  }

  private async fill(git: Git, copy: string, harmless: string[], secret: Set<string>): Promise<void> {
    await mkdir(join(copy, 'pack'), { recursive: true });
    const env = { GIT_OBJECT_DIRECTORY: copy, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(this.objects) };
    if (harmless.length > 0)
      await git.run(['pack-objects', '-q', '--window=0', join(copy, 'pack/pack')], { env, input: batch(harmless) });
    // With a note in a secret's place, `git log -p` and the like carry on past it.
    for (const id of secret) {
      await mkdir(join(copy, id.slice(0, 2)), { recursive: true });
      await writeFile(join(copy, id.slice(0, 2), id.slice(2)), deflateSync(`blob ${WITHHELD.length}\0${WITHHELD}`));
    }
  }
}

function indexStamps({ commonDir }: Repository): string[] {
  return [commonDir, ...pathsIn(join(commonDir, 'worktrees'))].map((folder) => stampOf(statOf(join(folder, 'index'))));
}

/** A line for each object of the latest commits: its id and, unless it is a commit, its name. */
async function objectsOf(git: Git, revisions: string, commits: number, more: string[] = []): Promise<string[]> {
  const flags = ['--objects', '--missing=allow-any', `--max-count=${commits}`, '--stdin'];
  return lines(await git.run(['rev-list', ...more, ...flags], { input: revisions }));
}

async function secretsAmong(paths: Map<string, string>, git: Git, access: Access): Promise<Set<string>> {
  const pathOf = (id: string): string => join(git.repository.top, paths.get(id) ?? '');
  const isNamed = (id: string): boolean => access.isSecret(pathOf(id), false);
  const suspects = [...paths].flatMap(([id, name]) => (name && (isNamed(id) || mayHoldSecret(name)) ? id : []));
  if (suspects.length === 0) return new Set();
  const files = lines(await git.run(['cat-file', '--batch-check'], { input: batch(suspects) }))
    .map((line) => line.split(' '))
    .flatMap(([id = '', type, size]) => (type === 'blob' && size !== '0' ? { id, size: Number(size) } : []));
  const secret = new Set(files.map(({ id }) => id).filter(isNamed));

  const unread = files.filter(({ id, size }) => !secret.has(id) && size < MAX_KEY_BYTES);
  while (unread.length > 0) {
    const some = unread.splice(0, 500);
    const text = await git.run(['cat-file', '--batch='], { input: batch(some.map(({ id }) => id)) });
    let end = -1;
    for (const { id, size } of some) {
      // Each comes after an empty line, and ends with a line break of its own.
      const start = end + 2;
      end = start + size;
      if (access.holdsSecret(pathOf(id), text.slice(start, end))) secret.add(id);
    }
  }
  return secret;
}

const lines = (text: string): string[] => (text ? text.split('\n') : []);
const batch = (ids: string[], sign = ''): string => ids.map((id) => `${sign}${id}\n`).join('');
