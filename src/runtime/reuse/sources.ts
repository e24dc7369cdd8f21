import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { Config } from '../../config/schema.js';
import type { Check } from '../../contract/check.js';
import type { Json, ToolCall, ToolOutput } from '../../contract/message.js';
import type { Sandbox } from '../../contract/policy.js';
import type { ToolScope } from '../../pool/protocol.js';
import { SINGLE_CALL_MS } from '../../pool/single-call.js';
import { unlessAborted } from '../../util/abort.js';
import { digestOf, digestOfFile } from '../../util/files/digest.js';
import { realOrSame } from '../../util/files/paths.js';
import type { Redactor } from '../../util/text.js';
import { scriptsRunBy } from '../../workspace/checks/defining-files.js';
import { Git } from '../../workspace/git/git.js';
import { Access } from '../../workspace/sandbox/access.js';
import type { Workspace } from '../../workspace/workspace.js';
import { childOfBranch } from '../../workspace/worktrees/branches.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { digestOfAnswers } from '../after/order.js';
import { commitOf } from '../merge/kept-commits.js';
import type { ChildSpec } from '../plan/planner.js';
import { ALL_BRANCHES, Merges } from '../read/merged.js';
import { digestOfIgnored, type RepositoryState, repositoryState } from './repository.js';

/** A call of `glob` or `grep`, and what it found. The digest is `without` the files that the task itself changed. */
export interface Search {
  type: 'search';
  name: string;
  arguments: string;
  cwd: string;
  digest: string;
  without?: string[];
}

/**
 * Something besides its task that an answer rests on, as it was then. Paths are relative to the task's folder. After the
 * task's own edit, a source `replaces` the earlier one that has this digest.
 */
export type Source = { replaces?: string } & (
  | /** With no digest, there was no such file. */ { type: 'file'; path: string; digest?: string }
  | Search
  /** It ran a command or a check, which may have read anything. Only then does the `repository` count. */
  | { type: 'command' }
  /** With no digest, it changed while the task ran, or is too large. */
  | { type: 'repository'; digest?: string }
  /** The ignored files of a glob or a folder that a command named. */
  | { type: 'ignored'; pattern: string; digest: string }
  /** What `web_fetch` got at an address, under these hosts. */
  | { type: 'page'; url: string; hosts: readonly string[]; digest: string }
  /** What a `readOnly` tool of the user's or of an MCP server gave. With no digest, it may not be asked again. */
  | { type: 'lookup'; name: string; arguments: string; digest?: string }
  /** It made a call that may write. No `lookup` counts then, since the task itself may have changed what that finds. */
  | { type: 'write' }
  /** What the tasks that it comes after gave. */
  | { type: 'earlier-tasks'; digest: string }
  /** The branch that has its edits. */
  | { type: 'branch'; name: string }
  /** We lost track, so the answer is never reused. A `folder` says nothing of HEAD or the index, and so is no better. */
  | { type: 'unknown' | 'folder' }
);

export interface SourceParts {
  config: Config;
  workspace: Workspace;
  redact: Redactor;
  runInThread(call: ToolCall, scope: ToolScope): Promise<ToolOutput | undefined>;
}

/** Many tasks ask the same within moments. A run that goes on for longer must see what has changed. */
const REMEMBERED_MS = 5000;
const MAX_REMEMBERED = 10_000;
/** A task that works looks at a repository of up to this many files afresh each time. */
const FEW_FILES = 500;
/** What a search says of itself, besides its results. */
const SEARCH_NOTE = /^(\[[A-Z]\w* .*\]|No (matches|files? match).*)$/;

/** Looks at sources as they are now, for one run. */
export class Sources {
  private readonly recent = new Map<string, { at: number; value: unknown }>();
  private readonly ignored: string[];
  private readonly id = randomUUID();

  constructor(
    private readonly parts: SourceParts,
    ignore: string[] = [],
  ) {
    this.ignored = ignore.map((path) => realOrSame(resolve(parts.config.cwd, path)));
  }

  /** `lines` are an answer's sources, as they were stored. */
  async areUnchanged(lines: string, task: ChildSpec): Promise<boolean> {
    const sources = new Map<string | undefined, Source>();
    for (const line of lines.split('\n')) {
      if (!line) continue;
      const { replaces, ...source }: Source = JSON.parse(line);
      sources.delete(replaces);
      sources.set(digestOf(source), source);
    }
    const types = new Set([...sources.values()].map(({ type }) => type));
    const counts = ({ type }: Source): boolean =>
      type === 'repository' ? types.has('command') : type !== 'lookup' || !types.has('write');
    for (const source of sources.values()) if (counts(source) && !(await this.isUnchanged(source, task))) return false;
    return true;
  }

  private async isUnchanged(source: Source, { descriptor: task, earlier = [] }: ChildSpec): Promise<boolean> {
    const cwd = this.remembered(['real', task.cwd], () => realOrSame(task.cwd));
    switch (source.type) {
      case 'file':
        return digestOfFile(resolve(cwd, source.path)) === source.digest;
      case 'earlier-tasks':
        return (
          digestOfAnswers(earlier.flatMap(({ reused, label }) => (reused ? { ...reused, label } : []))) ===
          source.digest
        );
      case 'command':
      case 'write':
        return true;
      case 'repository':
        return source.digest !== undefined && this.recentRepository(cwd)?.digest === source.digest;
      case 'ignored': {
        const state = this.recentRepository(cwd);
        const { pattern, digest } = source;
        return this.remembered([cwd, pattern], () => state && digestOfIgnored(state, cwd, pattern)) === digest;
      }
      case 'search': {
        const output = await this.callAgain(source, resolve(cwd, source.cwd), task.profile.policy.sandbox);
        return output !== undefined && digestOfSearch(output, source.without) === source.digest;
      }
      case 'lookup': {
        if (!source.digest) return false;
        const output = await this.callAgain(source, cwd, task.profile.policy.sandbox, task.context);
        return output !== undefined && digestOf(output) === source.digest;
      }
      case 'page': {
        const reader = { run: this.id, id: randomUUID(), hosts: source.hosts, signal: new AbortController().signal };
        const web = await this.parts.workspace.web();
        return (await web.fetch(new URL(source.url), reader)).digest === source.digest;
      }
      case 'branch': {
        const git = Git.forObjects(this.parts.workspace.processes, repositoryFor(cwd));
        const author = childOfBranch(source.name);
        if (await commitOf(git, author)) return true;
        // Its commit on a branch that it was merged into has its edits too.
        return (await this.remembered(['merges', cwd], () => Merges.in(git, ALL_BRANCHES))).of(author) !== undefined;
      }
      case 'unknown':
      case 'folder':
        return false;
    }
  }

  /** What a call gives now, as the log would have it. Nothing if it crashes or takes too long. */
  private async callAgain(
    { type, name, arguments: args }: Extract<Source, { type: 'search' | 'lookup' }>,
    cwd: string,
    sandbox: Sandbox,
    context?: Json,
  ): Promise<string | undefined> {
    const { config, workspace, runInThread, redact } = this.parts;
    const call: ToolCall = { type: 'tool-call', id: '', name, arguments: args };
    const scope = { childId: '', cwd, sandbox, context, env: {}, modules: type === 'lookup' ? config.tools : [] };
    const output = await this.remembered([call, scope], () => {
      if (type === 'search' || !workspace.hasToolOfUser(name)) return runInThread(call, scope);
      const signal = AbortSignal.timeout(SINGLE_CALL_MS);
      return unlessAborted(workspace.call(call, { ...scope, run: this.id, signal }), signal);
    });
    return output && redact(output.content);
  }

  repository(cwd: string): RepositoryState | undefined {
    const key = JSON.stringify(cwd);
    const known = this.recent.get(key)?.value as RepositoryState | undefined;
    if (known && known.files.size <= FEW_FILES) this.recent.delete(key);
    return this.recentRepository(cwd);
  }

  scriptsRunBy(check: Check, cwd: string): string[] {
    return scriptsRunBy(check, new Access({ cwd, sandbox: 'read-only', rules: this.parts.workspace.rules }));
  }

  /** For when files are known to have changed. */
  forget(): void {
    this.recent.clear();
  }

  private recentRepository(cwd: string): RepositoryState | undefined {
    return this.remembered(cwd, () => repositoryState(cwd, this.parts.workspace.rules, this.ignored));
  }

  private remembered<T>(what: unknown, look: () => T): T {
    const key = JSON.stringify(what);
    const known = this.recent.get(key);
    if (known && performance.now() - known.at < REMEMBERED_MS) return known.value as T;
    const value = look();
    if (this.recent.size >= MAX_REMEMBERED) this.recent.clear();
    this.recent.set(key, { at: performance.now(), value });
    return value;
  }
}

export function digestOfSearch(output: string, without: string[] | undefined): string {
  if (!without) return digestOf(output);
  const isLeftOut = (line: string): boolean =>
    SEARCH_NOTE.test(line) || without.some((path) => line === path || isLineOf(path, line));
  return digestOf(output.split('\n').filter((line) => !isLeftOut(line)));
}

/** A match is `path:12:text`, and a line around one is `path-12-text`. */
const isLineOf = (path: string, line: string): boolean =>
  line.startsWith(path) && /^(:|-\d+-)/.test(line.slice(path.length));
