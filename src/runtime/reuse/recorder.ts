import { relative, resolve } from 'node:path';
import type { ChildEvent } from '../../contract/log.js';
import { argumentsOf, callsOf, type ToolCall, type ToolResult } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import type { Store } from '../../store/store.js';
import { attempt } from '../../util/errors.js';
import { digestOf, digestOfFile, possiblePaths } from '../../util/files/digest.js';
import { isWithin } from '../../util/files/paths.js';
import type { Child } from '../child/child.js';
import type { TaskKeys } from '../plan/task-keys.js';
import type { Source, Sources } from './sources.js';

const SEARCHES = ['glob', 'grep'];
/** What agents call the tool that reads one file. */
const READS_ONE_FILE = /^read(_file)?$/i;

/** Stores what the tasks of one named run read while they work, and the setup that each was completed with. */
export class SourceRecorder {
  private readonly calls = new WeakMap<Child, Map<string, ToolCall>>();
  private readonly noted = new WeakMap<Child, Set<string>>();

  constructor(
    private readonly store: Store,
    private readonly keys: TaskKeys,
    private readonly sources: Sources,
  ) {}

  saw(child: Child, event: ChildEvent): void {
    try {
      if (event.type === 'reply') for (const call of callsOf(event.content)) this.called(child, call);
      else if (event.type === 'tool-result') this.returned(child, event.result);
      else if (event.type === 'state' && child.descriptor.check) this.noteFolder(child);
      else if (event.type === 'result' && !event.result.reused) this.ended(child, event.result);
    } catch {
      this.note(child, { type: 'unknown' });
    }
  }

  /** Files are looked at before the call runs, so one that changes meanwhile counts as changed. */
  private called(child: Child, call: ToolCall): void {
    this.calls.set(child, (this.calls.get(child) ?? new Map()).set(call.id, call));
    const isOurs = child.descriptor.profile.tools.some(({ name, endsTurn }) => name === call.name && endsTurn);
    if (isOurs || call.name === 'write_file') return;
    const args = attempt(() => argumentsOf(call)) ?? {};
    if (call.name === 'read_file' && typeof args.path === 'string') this.noteFile(child, args.path);
    const files = possiblePaths(args).filter((path) => digestOfFile(resolve(child.cwd, path)));
    for (const path of files) this.noteFile(child, path);
    const mayReadAnything = child.plan.outside
      ? !READS_ONE_FILE.test(call.name) || files.length === 0
      : call.name === 'bash';
    if (!mayReadAnything) return;
    this.noteFolder(child);
    // A command may name files that git ignores, or that are outside the folder.
    for (const word of possiblePaths(args).flatMap((text) => text.split(/[\s'"<>|;&=]+/)))
      if (digestOfFile(resolve(child.cwd, word))) this.noteFile(child, word);
  }

  private returned(child: Child, { callId, name, content }: ToolResult): void {
    const call = this.calls.get(child)?.get(callId);
    this.calls.get(child)?.delete(callId);
    // The call was made before a restart, and may have read something else since.
    if (!call) this.note(child, { type: 'unknown' });
    else if (SEARCHES.includes(name) && !child.plan.outside)
      this.note(child, {
        type: 'search',
        name,
        arguments: call.arguments,
        cwd: placeOf(child, '.'),
        digest: digestOf(content),
      });
  }

  private ended(child: Child, result: SubagentResult): void {
    const isInWorktree = [child, ...child.ancestors()].some(({ descriptor }) => descriptor.isolation);
    // A script is always run again, and reuses its agents one by one.
    const isTask = taskOf(child) === child && !child.plan.runsScript;
    // An answer that says what it wrote holds only while that is still there.
    for (const artifact of result.artifacts) {
      if (artifact.type === 'branch' && isTask) this.note(child, artifact);
      else if ('path' in artifact && !isInWorktree) this.noteFile(child, artifact.path, 'written');
    }
    if (!isTask || result.stopReason !== 'completed') return;
    this.store.completeAnswer(child.id, this.keys.setupOf(child.descriptor.profile), result.treeUsage);
  }

  private noteFolder(child: Child): void {
    this.note(child, this.sources.folder(taskOf(child).descriptor.cwd), 'folder');
  }

  /** Only the first look at a file counts, since what a task sees of it later may be its own edit. */
  private noteFile(child: Child, given: string, how = 'read'): void {
    const path = placeOf(child, given);
    this.note(child, { type: 'file', path, digest: digestOfFile(resolve(child.cwd, given)) }, `${how} ${path}`);
  }

  private note(child: Child, source: Source, subject = JSON.stringify(source)): void {
    const task = taskOf(child);
    const noted = this.noted.get(task) ?? new Set();
    if (noted.has(subject)) return;
    this.noted.set(task, noted.add(subject));
    this.store.addSource(task.id, source);
  }
}

/** Whose answer rests on what a child reads: its top-level task or, if that is a workflow, its agent. */
function taskOf(child: Child): Child {
  const [top = child, below = top] = [child, ...child.ancestors()].reverse();
  return top.plan.runsScript ? below : top;
}

/** Where a child's path is from its task's folder. A file in a worktree stands for the one that it is a copy of. */
function placeOf(child: Child, given: string): string {
  let path = resolve(child.cwd, given);
  for (const { cwd, descriptor } of [child, ...child.ancestors()])
    if (isWithin(cwd, path)) path = resolve(descriptor.cwd, relative(cwd, path));
  return relative(taskOf(child).descriptor.cwd, path);
}
