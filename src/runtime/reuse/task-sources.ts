import { relative } from 'node:path';
import { digestOf, digestOfFile } from '../../util/files/digest.js';
import { stampOf, statOf } from '../../workspace/sandbox/stamps.js';
import { differingPaths, digestOfIgnored, type RepositoryState } from './repository.js';
import { digestOfSearch, type Search, type Source, type Sources } from './sources.js';

/** What one task's answer rests on, while it works. Paths are absolute, and in the user's folder, not in a worktree. */
export class TaskSources {
  /** The latest source for each file. */
  private readonly files = new Map<string, Source & { type: 'file' }>();
  /** The files that it has changed itself, in a worktree too. */
  private readonly edited = new Set<string>();
  private readonly searches: { source: Search; folder: string; output: string }[] = [];
  private readonly added = new Set<string>();
  private start: { state: RepositoryState; source: Source } | undefined;
  hasRunCommand = false;

  constructor(
    private readonly cwd: string,
    private readonly sources: Sources,
    private readonly store: (source: Source) => void,
  ) {}

  add(source: Source): void {
    const text = JSON.stringify(source);
    if (this.added.has(text)) return;
    this.added.add(text);
    this.store(source);
  }

  knows(path: string): boolean {
    return this.files.has(path);
  }

  digestAtStart(path: string): string | undefined {
    return this.start?.state.files.get(path)?.digest ?? digestOfFile(path);
  }

  hasEdited(path: string): boolean {
    return this.edited.has(path);
  }

  /** If it saw two versions of a file, both are stored, and so its answer never holds. */
  saw(path: string, digest: string | undefined): void {
    const atStart = this.start?.state.files.get(path);
    if (atStart && !this.edited.has(path) && this.hasRunCommand && atStart.digest !== digest)
      this.add({ type: 'unknown' });
    this.files.set(path, this.fileSource(path, digest));
    this.add(this.fileSource(path, digest));
  }

  /** From here on its answer rests on the file as it is now, if that is another. */
  mayHaveEdited(path: string): void {
    const [earlier, source] = [this.files.get(path), this.fileSource(path, digestOfFile(path))];
    if (earlier && earlier.digest === source.digest && !this.wasTouched(path)) return;
    this.files.set(path, source);
    this.edited.add(path);
    this.replace(earlier, source);
  }

  editedCopyOf(path: string): void {
    this.edited.add(path);
  }

  /** `output` is given if the task could yet change what it found. */
  searched(source: Search, folder: string, output: string | undefined): void {
    this.add(source);
    if (output !== undefined) this.searches.push({ source, folder, output });
  }

  /** Notes the repository as it is now. That counts only if the task runs a command. */
  begin(): void {
    if (this.start) return;
    const state = this.sources.repository(this.cwd);
    const source: Source = { type: 'repository', digest: state?.digest };
    if (state) this.start = { state, source };
    this.add(source);
  }

  /** `words` may name ignored files as a glob or a folder does. */
  ranCommand(words: string[]): void {
    this.begin();
    this.hasRunCommand = true;
    this.add({ type: 'command' });
    for (const word of words) {
      const digest = this.start && digestOfIgnored(this.start.state, this.cwd, word);
      if (digest) this.add({ type: 'ignored', pattern: relative(this.cwd, word), digest });
    }
  }

  /** For when it ends or is suspended: takes its own edits, and nobody else's, out of what would count as a change. */
  settle(): void {
    for (const { source, folder, output } of this.edited.size > 0 ? this.searches.splice(0) : []) {
      const without = [...this.edited].map((path) => relative(folder, path));
      this.replace(source, { ...source, without, digest: digestOfSearch(output, without) });
    }
    const { start } = this;
    this.start = undefined;
    if (!start || (!this.hasRunCommand && this.edited.size === 0)) return;
    if (this.edited.size > 0) this.sources.forget();
    const now = this.sources.repository(this.cwd);
    const isOwn = (path: string): boolean =>
      this.edited.has(path) && this.files.get(path)?.digest === now?.files.get(path)?.digest;
    const isUndisturbed = now?.git === start.state.git && differingPaths(start.state, now).every(isOwn);
    if (!isUndisturbed) this.add({ type: 'repository' });
    else this.replace(start.source, { type: 'repository', digest: now.digest });
  }

  private wasTouched(path: string): boolean {
    const atStart = this.start?.state.files.get(path);
    return atStart !== undefined && atStart.stamp !== stampOf(statOf(path));
  }

  private replace(earlier: Source | undefined, source: Source): void {
    if (JSON.stringify(earlier) === JSON.stringify(source)) return;
    this.added.delete(JSON.stringify(earlier));
    this.added.add(JSON.stringify(source));
    this.store({ ...source, replaces: earlier && digestOf(earlier) });
  }

  private fileSource(path: string, digest: string | undefined): Source & { type: 'file' } {
    return { type: 'file', path: relative(this.cwd, path), digest };
  }
}
