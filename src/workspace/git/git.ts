import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { devNull } from 'node:os';
import { text } from 'node:stream/consumers';
import { baseEnvironment, pickEnvironment } from '../../process/environment.js';
import { findExecutable } from '../../process/executable.js';
import type { Processes } from '../../process/processes.js';
import { spawn } from '../../process/spawn.js';
import type { ProcessOptions } from '../../process/supervised.js';
import type { Repository } from './repository.js';

/** A repository may be a stranger's, and its settings can name programs to run. These settings override those. */
const NO_PROGRAMS: Record<string, string> = {
  'core.hooksPath': devNull,
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'index.sparse': 'false',
  'core.safecrlf': 'false',
  'protocol.allow': 'never',
  'submodule.recurse': 'false',
};

/** In place of a merge driver that the repository's config names. Its labels are shaped like git's own. */
const PLAIN_MERGE = `git merge-file -L ${'0'.repeat(40)} -L base -L ${'1'.repeat(40)} %A %O %B`;

const IDENTITY = {
  GIT_AUTHOR_NAME: 'Offshoot',
  GIT_AUTHOR_EMAIL: 'offshoot@localhost',
  GIT_COMMITTER_NAME: 'Offshoot',
  GIT_COMMITTER_EMAIL: 'offshoot@localhost',
};

const UNSUPERVISED = {
  extendEnv: false,
  detached: true,
  reject: false,
  buffer: false,
  stdin: 'ignore',
  stdout: 'ignore',
} as const;

async function problemOf(child: ChildProcess): Promise<string | undefined> {
  const [errors, [status, signal]] = await Promise.all([child.stderr && text(child.stderr), once(child, 'exit')]);
  return status === 0 ? undefined : errors?.trim() || String(signal ?? status);
}

export const findGit = (): string | undefined => findExecutable('git', baseEnvironment());

interface Invocation {
  input?: string;
  env?: Record<string, string>;
  /** Exit status 1 means "no" or "not found", and gives empty output instead of an error. */
  isQuery?: boolean;
}

/** Runs git in one working tree. Input and output hold one byte a character, as a file's name need not be UTF-8. */
export class Git {
  private constructor(
    private readonly processes: Processes,
    readonly repository: Repository,
    private readonly settings: Record<string, string>,
  ) {}

  /** The user's own filters, such as Git LFS, still run; those that the repository's config defines do not. */
  static async open(processes: Processes, repository: Repository): Promise<Git> {
    const query = ['config', '-z', '--show-scope', '--name-only', '--get-regexp', '^(filter|merge|lfs\\.extension)\\.'];
    const listed = await new Git(processes, repository, NO_PROGRAMS).run(query, { isQuery: true });
    const own = [
      ...toText(listed).matchAll(/(?<=^|\0)(?:local|worktree)\0([^\0]+\.)(clean|smudge|process|driver)(?=\0)/g),
    ];
    const off = own.flatMap(([, section, key]) =>
      key === 'driver'
        ? [[`${section}${key}`, PLAIN_MERGE]]
        : [
            [`${section}${key}`, ''],
            [`${section}required`, 'false'],
          ],
    );
    return new Git(processes, repository, { ...NO_PROGRAMS, ...Object.fromEntries(off) });
  }

  /** For commands that read no working file, and so run no filter. */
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
    const { child, failure } = spawn(command, all, { ...options, ...UNSUPERVISED });
    const problem = await (failure ?? problemOf(child));
    if (problem) throw new Error(`git update-ref failed in ${this.repository.top}: ${problem}`);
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
        ...pickEnvironment(['GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)']),
        ...Object.fromEntries(settings),
        ...IDENTITY,
        GIT_CONFIG_COUNT: String(settings.length / 2),
        GIT_ALLOW_PROTOCOL: 'none',
        ...env,
      },
    };
  }

  async tryRun(
    args: string[],
    { input = '', env }: Invocation = {},
  ): Promise<{ status: number | null; output: string; failure: string }> {
    const running = this.processes.start(this.processFor(args, env));
    running.stdin.end(input, 'latin1');
    // Read to its end, since half a list of files would pass for a whole one.
    const [chunks, exit] = await Promise.all([running.stdout.toArray(), running.exited]);
    const output = Buffer.concat(chunks).toString('latin1').replace(/\n$/, '');
    return { status: exit.code, output, failure: String(running.errorTail().trim() || exit.spawnError || exit.signal) };
  }

  async list(args: string[], invocation?: Invocation): Promise<string[]> {
    return (await this.run(args, invocation)).split('\0').slice(0, -1);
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

  commit(tree: string, parent: string, message: string, env?: Record<string, string>): Promise<string> {
    return this.run(['commit-tree', '--no-gpg-sign', ...(parent ? ['-p', parent] : []), '-m', message, tree], { env });
  }
}

export const toText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
