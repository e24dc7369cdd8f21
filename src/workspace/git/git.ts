import { spawnSync } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { baseEnvironment, pickEnvironment } from '../../process/environment.js';
import { findExecutable } from '../../process/executable.js';
import type { Processes } from '../../process/processes.js';
import { spawn } from '../../process/spawn.js';
import type { ProcessOptions } from '../../process/supervised.js';
import { onAbort } from '../../util/abort.js';
import { AUTHORSHIP_KEYS, type Authorship, authorshipOf, OUR_IDENTITY } from './authorship.js';
import type { Repository } from './repository.js';
import { NO_PROGRAMS, overridesOf, PROGRAM_KEYS, type Setting, type Settings } from './settings.js';

export const findGit = (): string | undefined => findExecutable('git', baseEnvironment());

interface Invocation {
  input?: string;
  env?: Record<string, string>;
  /** Exit status 1 means "no" or "not found", and gives empty output instead of an error. */
  isQuery?: boolean;
  signal?: AbortSignal;
}

export interface Ran {
  status: number | null;
  output: string;
  failure: string;
}

/** Runs git in one working tree. Input and output hold one byte a character, as a file's name need not be UTF-8. */
export class Git {
  private authorship: Promise<Authorship> | undefined;

  private constructor(
    private readonly processes: Processes,
    readonly repository: Repository,
    private readonly settings: Settings,
  ) {}

  /** The user's own filters, such as Git LFS, still run; those that the repository's config defines do not. */
  static async open(processes: Processes, repository: Repository): Promise<Git> {
    const named = await new Git(processes, repository, NO_PROGRAMS).settingsLike(PROGRAM_KEYS);
    return new Git(processes, repository, { ...NO_PROGRAMS, ...overridesOf(named) });
  }

  /** For commands that touch no working file, index or ref, and so run no filter and no hook. */
  static forObjects(processes: Processes, repository: Repository): Git {
    return new Git(processes, repository, { ...NO_PROGRAMS, 'core.useReplaceRefs': 'false' });
  }

  /** For another repository, which has settings of its own. */
  open(repository: Repository): Promise<Git> {
    return Git.open(this.processes, repository);
  }

  at(repository: Repository): Git {
    return new Git(this.processes, repository, this.settings);
  }

  async run(args: string[], invocation: Invocation = {}): Promise<string> {
    const { status, output, failure } = await this.tryRun(args, invocation);
    if (status === 0) return output;
    if (status === 1 && invocation.isQuery) return '';
    throw new Error(`git ${args[0]} failed in ${this.repository.top}: ${failure}`);
  }

  /**
   * Git holds a lock while it changes a ref, and a kill would leave that in the user's repository. So this process is
   * not supervised and has a session of its own: it outlives us by the moment that it needs.
   */
  async updateRef(args: string[]): Promise<void> {
    const { command, args: all, ...options } = this.processFor(['update-ref', ...args]);
    const { child, ended } = spawn(command, all, { ...options, detached: true, stdio: ['ignore', 'ignore', 'pipe'] });
    const [errors, { code, signal, spawnError }] = await Promise.all([
      child?.pid && child.stderr ? text(child.stderr) : '',
      ended,
    ]);
    if (code === 0) return;
    throw new Error(
      `git update-ref failed in ${this.repository.top}: ${errors.trim() || (spawnError ?? signal ?? code)}`,
    );
  }

  private processFor(args: string[], env?: Record<string, string>): ProcessOptions {
    const { top, gitDir } = this.repository;
    const settings = Object.entries(this.settings).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]);
    return {
      command: findGit() ?? 'git',
      args: [`--git-dir=${gitDir}`, `--work-tree=${top}`, ...args],
      cwd: top,
      env: {
        ...baseEnvironment(),
        ...pickEnvironment(['GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)', 'GIT_LFS_SKIP_SMUDGE']),
        ...Object.fromEntries(settings),
        ...OUR_IDENTITY,
        GIT_CONFIG_COUNT: String(settings.length / 2),
        GIT_ALLOW_PROTOCOL: 'none',
        ...env,
      },
    };
  }

  tryRun(args: string[], invocation: Invocation = {}): Promise<Ran> {
    return this.execute(this.processFor(args, invocation.env), invocation);
  }

  /** Runs a program that runs git in turn. That git then has our settings too. */
  tryRunOther(command: string, args: string[], invocation: Invocation): Promise<Ran> {
    return this.execute({ ...this.processFor([], invocation.env), command, args }, invocation);
  }

  private async execute(options: ProcessOptions, { input = '', signal }: Invocation): Promise<Ran> {
    signal?.throwIfAborted();
    const running = this.processes.start(options);
    const forget = onAbort(signal, () => void running.stop(0));
    running.stdin.end(input, 'latin1');
    // Read to its end, since half a list of files would pass for a whole one.
    const [chunks, exit] = await Promise.all([running.stdout.toArray(), running.exited]).finally(forget);
    signal?.throwIfAborted();
    const output = Buffer.concat(chunks).toString('latin1').replace(/\n$/, '');
    return { status: exit.code, output, failure: String(running.errorTail().trim() || exit.spawnError || exit.signal) };
  }

  async list(args: string[], invocation?: Invocation): Promise<string[]> {
    return (await this.run(args, invocation)).split('\0').slice(0, -1);
  }

  /** The settings whose keys match a regular expression. One with no value means `true`. */
  async settingsLike(keys: string, flags: string[] = []): Promise<Setting[]> {
    const listed = await this.run(['config', ...flags, '-z', '--show-scope', '--get-regexp', keys], { isQuery: true });
    return [...toText(listed).matchAll(/([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
      ([, scope = '', key = '', value = 'true']) => ({ scope, key, value }),
    );
  }

  /** Those of the paths that belong to a filter which we do not run. */
  async unfiltered(paths: string[], env: Record<string, string>): Promise<Set<string>> {
    if (paths.length === 0 || !Object.keys(this.settings).some((key) => key.startsWith('filter.'))) return new Set();
    const fields = await this.list(['check-attr', '-z', '--stdin', 'filter'], { env, input: `${paths.join('\0')}\0` });
    return new Set(paths.filter((_, n) => `filter.${toText(fields[3 * n + 2] ?? '')}.required` in this.settings));
  }

  lookUp(name: string): Promise<string> {
    return this.run(['rev-parse', '--quiet', '--verify', name], { isQuery: true });
  }

  /** The commit that a user's name for one stands for, or nothing. It blocks, since a task is planned in one tick. */
  commitNamed(name: string): string {
    const {
      command,
      args = [],
      cwd,
      env,
    } = this.processFor(['rev-parse', '-q', '--verify', '--end-of-options', `${name}^{commit}`]);
    return spawnSync(command, args, { cwd, env, encoding: 'utf8' }).stdout?.trim() ?? '';
  }

  /** The files that differ between two trees or commits. */
  async changedPaths(from: string, to: string): Promise<string[]> {
    return (await this.list(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to])).map(toText);
  }

  /** A commit for people to keep. It has the user's identity, and is signed if theirs are. */
  async commitAsUser(tree: string, parent: string, message: string, maySign = true): Promise<string> {
    const { signs, env, flags } = await this.authorshipOfUser();
    const sign = signs && maySign;
    const args = [...flags, 'commit-tree', sign ? '-S' : '--no-gpg-sign', '-p', parent, tree];
    const { status, output, failure } = await this.tryRun(args, { env, input: toBytes(`${message}\n`) });
    if (status === 0) return output;
    const what = sign ? 'sign a commit, which commit.gpgSign asks for' : 'make a commit';
    throw new Error(`git could not ${what}: ${failure}`);
  }

  authorshipOfUser(): Promise<Authorship> {
    this.authorship ??= this.settingsLike(AUTHORSHIP_KEYS).then(authorshipOf);
    return this.authorship;
  }

  /** A commit that only Offshoot reads. */
  commit(tree: string, parents: string | string[], message: string, env?: Record<string, string>): Promise<string> {
    const flags = [parents].flat().flatMap((parent) => (parent ? ['-p', parent] : []));
    return this.run(['commit-tree', '--no-gpg-sign', ...flags, '-m', message, tree], { env });
  }
}

export const toText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');
