import { resolve } from 'node:path';
import type { Config } from '../../config/schema.js';
import type { Descriptor } from '../../contract/child.js';
import type { ToolCall, ToolOutput } from '../../contract/message.js';
import type { ToolScope } from '../../pool/protocol.js';
import { digestOf, digestOfFile } from '../../util/files/digest.js';
import { realOrSame } from '../../util/files/paths.js';
import type { Redactor } from '../../util/text.js';
import { Git } from '../../workspace/git/git.js';
import { Access } from '../../workspace/sandbox/access.js';
import { walk } from '../../workspace/sandbox/walk.js';
import type { Workspace } from '../../workspace/workspace.js';
import { branchOf } from '../../workspace/worktrees/branches.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { landedAnywhere } from '../merge/target.js';

/** Something besides its task that an answer rests on, as it was then. Paths are relative to the task's folder. */
export type Source =
  /** With no digest, there was no such file. */
  | { type: 'file'; path: string; digest?: string }
  /** A call of `glob` or `grep`, and what it found. */
  | { type: 'search'; name: string; arguments: string; cwd: string; digest: string }
  /** All of the task's folder, since a command may have read any of it. */
  | { type: 'folder'; digest: string }
  /** The branch that has its edits. */
  | { type: 'branch'; name: string }
  /** We lost track, so the answer is never reused. */
  | { type: 'unknown' };

export interface SourceParts {
  config: Config;
  workspace: Workspace;
  redact: Redactor;
  runFileTool(call: ToolCall, scope: ToolScope): Promise<ToolOutput | undefined>;
}

/** Many tasks ask the same within moments. A run that goes on for longer must see what has changed. */
const REMEMBERED_MS = 5000;
const MAX_REMEMBERED = 10_000;
/** The supervisor does nothing else while it reads a folder. */
const MAX_FOLDER_FILES = 50_000;

/** Looks at sources as they are now, for one run. */
export class Sources {
  private readonly recent = new Map<string, { at: number; value: unknown }>();
  private readonly ignored: string[];

  constructor(
    private readonly parts: SourceParts,
    ignore: string[] = [],
  ) {
    this.ignored = ignore.map((path) => realOrSame(resolve(parts.config.cwd, path)));
  }

  async isUnchanged(source: Source, task: Pick<Descriptor, 'cwd' | 'profile'>): Promise<boolean> {
    const { cwd } = task;
    switch (source.type) {
      case 'file':
        return digestOfFile(resolve(cwd, source.path)) === source.digest;
      case 'folder':
        return digestOf(this.folder(cwd)) === digestOf(source);
      case 'search': {
        const call: ToolCall = { type: 'tool-call', id: '', name: source.name, arguments: source.arguments };
        const { sandbox } = task.profile.policy;
        const scope = { childId: '', cwd: resolve(cwd, source.cwd), sandbox, modules: [], context: undefined, env: {} };
        const output = await this.remembered([call, scope], () => this.parts.runFileTool(call, scope));
        return output !== undefined && digestOf(this.parts.redact(output.content)) === source.digest;
      }
      case 'branch': {
        const git = Git.forObjects(this.parts.workspace.processes, repositoryFor(cwd));
        if (await git.lookUp(`refs/heads/${source.name}`)) return true;
        // A merge deletes the branches that it has landed.
        const landed = await this.remembered(
          ['landed', cwd],
          async () => new Set((await landedAnywhere(git)).map(branchOf)),
        );
        return landed.has(source.name);
      }
      case 'unknown':
        return false;
    }
  }

  /** The files that git does not ignore. */
  folder(cwd: string): Source {
    return this.remembered(cwd, (): Source => {
      const access = new Access({ cwd, sandbox: 'read-only', rules: this.parts.workspace.rules });
      const files: string[] = [];
      for (const { path, real } of walk(access, access.root)) {
        if (files.length === MAX_FOLDER_FILES) return { type: 'unknown' };
        if (!this.ignored.includes(real)) files.push(`${access.show(path)} ${digestOfFile(real)}`);
      }
      return { type: 'folder', digest: digestOf(files) };
    });
  }

  /** For when files are known to have changed. */
  forget(): void {
    this.recent.clear();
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
