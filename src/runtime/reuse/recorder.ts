import { relative, resolve } from 'node:path';
import type { ChildEvent } from '../../contract/log.js';
import { argumentsOf, callsOf, type ToolCall, type ToolResult } from '../../contract/message.js';
import type { NetworkUse } from '../../contract/network.js';
import { needsApproval } from '../../contract/policy.js';
import { REFUSED_CALL } from '../../contract/question.js';
import type { SubagentResult } from '../../contract/result.js';
import { isOutOfContext } from '../../scheduler/causes.js';
import type { Store } from '../../store/store.js';
import { attempt } from '../../util/errors.js';
import { digestOf, digestOfFile, possiblePaths } from '../../util/files/digest.js';
import { globMatcher, isWithin, realOrSame } from '../../util/files/paths.js';
import type { Child } from '../child/child.js';
import { isOpen } from '../child/status.js';
import type { TaskKeys } from '../plan/task-keys.js';
import { type NamedPaths, namedPaths } from './named-paths.js';
import type { Sources } from './sources.js';
import { TaskSources } from './task-sources.js';

const SEARCHES = ['glob', 'grep'];
const BUILT_IN_READS = [...SEARCHES, 'read_file', 'web_fetch'];
/** What agents call the tool that reads one file, and those that write files. */
const READS_ONE_FILE = /^read(_file)?$/i;
const FETCHES = /^(mcp__subagents__)?web_fetch$/;
const ASKS = /(^|[\W_])ask_user/;
const WRITES_FILES = /^((multi|notebook)?edit|write|replace|apply_patch|(write|edit)_file)$/i;

/** What is known of one child's calls. */
interface Calls {
  /** Each with the paths that it may write. */
  open: Map<string, { call: ToolCall; written: string[] }>;
  /** The paths, folders and globs that any of them was to write. */
  written: Set<string>;
}

/** Stores what the tasks of one named run read while they work, and the setup that each was completed with. */
export class SourceRecorder {
  private readonly calls = new WeakMap<Child, Calls>();
  private readonly tasks = new WeakMap<Child, TaskSources>();

  constructor(
    private readonly store: Store,
    private readonly keys: TaskKeys,
    private readonly sources: Sources,
  ) {}

  saw(child: Child, event: ChildEvent): void {
    const task = taskOf(child);
    // What a mender does is no part of the answer.
    if (task !== child && !isOpen(task.status)) return;
    try {
      if (event.type === 'reply') for (const call of callsOf(event.content)) this.called(child, call);
      else if (event.type === 'tool-result') this.returned(child, event.result);
      else if (event.type === 'artifact' && event.artifact.type === 'file') this.changed(child, event.artifact.path);
      else if (event.type === 'wrote' || event.type === 'put-back')
        for (const path of 'path' in event ? [event.path] : event.paths) this.edited(child, path);
      else if (event.type === 'earlier-tasks' && task === child)
        this.of(child).add({ type: 'earlier-tasks', digest: event.digest });
      else if (event.type === 'told') this.of(child).add({ type: 'unknown' });
      else if (event.type === 'checked') this.checked(child);
      else if (event.type === 'network') this.usedNetwork(child, event.use);
      else if (event.type === 'state' && event.state === 'running') this.began(child);
      else if (event.type === 'state' && event.state === 'suspended' && task === child) this.tasks.get(task)?.settle();
      else if (event.type === 'result' && !event.result.reused) this.ended(child, event.result);
    } catch {
      this.of(child).add({ type: 'unknown' });
    }
  }

  /** A worktree is a copy of the repository as it is now, and an agent tells of a command only once that has begun. */
  private began(child: Child): void {
    if (child.status.hasWaited && child.status.step.open > 0 && !this.calls.has(child)) this.resumed(child);
    if (child.descriptor.isolation || child.plan.outside) this.of(child).begin();
    for (const named of this.namedByCheck(child)) this.ranCommand(child, named);
  }

  /** It has left memory since its last reply, whose calls are only now about to run. */
  private resumed(child: Child): void {
    const { seq } = child.status.step;
    const [reply] = child.plan.outside ? [] : this.store.read.history(child.id, seq, seq + 1);
    if (reply?.type === 'reply') for (const call of callsOf(reply.content)) this.called(child, call);
  }

  private checked(child: Child): void {
    for (const { written } of this.namedByCheck(child)) for (const path of written) this.edited(child, path);
  }

  private namedByCheck(child: Child): NamedPaths[] {
    const { check } = child.descriptor;
    const lines = check ? [check.script, ...this.sources.scriptsRunBy(check, originOf(child, '.'))] : [];
    return lines.map((line) => namedPaths(line, check?.env));
  }

  /** Files are looked at before the call runs, so one that changes meanwhile counts as changed. */
  private called(child: Child, call: ToolCall): void {
    const calls = this.calls.get(child) ?? { open: new Map(), written: new Set<string>() };
    const written = this.lookAt(child, call).map((path) => resolve(child.cwd, path));
    this.calls.set(child, calls);
    calls.open.set(call.id, { call, written });
    for (const path of written) calls.written.add(path);
  }

  /** Gives the paths that the call is to write. */
  private lookAt(child: Child, call: ToolCall): string[] {
    const { plan, descriptor, cwd } = child;
    if (descriptor.profile.tools.some(({ name, endsTurn }) => name === call.name && endsTurn)) return [];
    const { network, sandbox } = descriptor.profile.policy;
    if (network && plan.outside && FETCHES.test(call.name)) return [];
    const args = attempt(() => argumentsOf(call)) ?? {};
    const isFileTool = READS_ONE_FILE.test(call.name) || WRITES_FILES.test(call.name);
    const given = isFileTool ? possiblePaths(args.path ?? args.file_path ?? args.filePath) : [];
    const files = given.length > 0 ? given : possiblePaths(args).filter((path) => digestOfFile(resolve(cwd, path)));
    const mayWrite =
      WRITES_FILES.test(call.name) || plan.tools?.some(({ name, readOnly }) => name === call.name && !readOnly);
    const isCommand = plan.outside ? !isFileTool || files.length === 0 : call.name === 'bash';
    if (!isCommand) {
      // An agent may have written the file already.
      if (!(mayWrite && plan.outside) || !isInPlace(child)) for (const path of files) this.look(child, path);
      return mayWrite ? files : [];
    }
    // Such a command may not go through our proxy, so nothing shows whether it used the network.
    if (network && (plan.outside || sandbox === 'full-access')) this.of(child).add({ type: 'unknown' });
    const row = possiblePaths(taskOf(child).descriptor.input).map((path) => resolve(cwd, path));
    return textsIn(args).flatMap((line) => {
      const named = namedPaths(line);
      const written = [...named.written, ...named.pieces.filter((path) => row.includes(resolve(cwd, path)))];
      this.ranCommand(child, named, plan.outside ? written : []);
      return written;
    });
  }

  /** A command may name files that git ignores, or that are outside the folder. */
  private ranCommand(child: Child, { words, pieces }: NamedPaths, skipped: string[] = []): void {
    this.of(child).ranCommand(words.map((word) => originOf(child, word)));
    const found = pieces.filter((path) => digestOfFile(originOf(child, path)));
    for (const path of new Set([...words, ...found])) if (!skipped.includes(path)) this.look(child, path);
  }

  /** In a worktree only the first look at a file counts, since what the task sees of it later may be its own edit. */
  private look(child: Child, given: string): void {
    const task = this.of(child);
    const [seen, origin] = [resolve(child.cwd, given), originOf(child, given)];
    if (!isInPlace(child) && task.knows(origin)) return;
    if (hasOwnBase(child)) task.saw(origin, task.digestAtStart(origin));
    else task.saw(origin, digestOfFile(task.hasRunCommand ? origin : seen));
  }

  private usedNetwork(child: Child, use: NetworkUse): void {
    const hosts = child.descriptor.profile.policy.network ?? [];
    if (use.type === 'fetched') this.of(child).add({ type: 'page', url: use.url, hosts, digest: use.digest });
    if (use.type === 'connected') this.of(child).add({ type: 'unknown' });
  }

  private returned(child: Child, { callId, name, content, denied }: ToolResult): void {
    const task = this.of(child);
    // A person may say otherwise next time.
    if (ASKS.test(name) || (denied && content.startsWith(REFUSED_CALL))) task.add({ type: 'unknown' });
    const { call, written = [] } = this.calls.get(child)?.open.get(callId) ?? {};
    this.calls.get(child)?.open.delete(callId);
    // The call was made before a restart, and may have read something else since.
    if (!call) task.add({ type: 'unknown' });
    // A retry goes on from a command that was cut off, whereas a fresh run would see all of its output.
    if (name === 'bash' && child.status.stop) task.add({ type: 'unknown' });
    for (const path of written) this.edited(child, path);
    if (call && !denied) this.usedTool(child, call, content);
    if (!call || !SEARCHES.includes(name) || child.plan.outside) return;
    // The search cannot be made again in the user's folder, which has other files.
    if (hasOwnBase(child)) return void task.ranCommand([]);
    const folder = originOf(child, '.');
    const { cwd, profile } = taskOf(child).descriptor;
    const source = {
      name,
      arguments: call.arguments,
      cwd: relative(realOrSame(cwd), folder),
      digest: digestOf(content),
    };
    task.searched({ type: 'search', ...source }, folder, profile.policy.sandbox === 'read-only' ? undefined : content);
  }

  private usedTool(child: Child, { name, arguments: args }: ToolCall, content: string): void {
    const tool = child.plan.tools?.find((each) => each.name === name);
    if (!tool || BUILT_IN_READS.includes(name)) return;
    // A call that needs approval is never made without it, so no answer that rests on one can be checked.
    const isGuarded = tool.mayNeedApproval || needsApproval(child.descriptor.profile.policy, tool);
    const digest = isGuarded ? undefined : digestOf(content);
    this.of(child).add(tool.readOnly ? { type: 'lookup', name, arguments: args, digest } : { type: 'write' });
  }

  /** A person may have saved the file while a command ran, so it is the child's edit only if a call said as much. */
  private changed(child: Child, path: string): void {
    const file = resolve(child.cwd, path);
    const calls = this.calls.get(child);
    // An agent's commands are found to have changed files only when its turn ends.
    const named = child.plan.outside
      ? [...(calls?.written ?? [])]
      : [...(calls?.open.values() ?? [])].flatMap(({ written }) => written);
    const covers = (each: string): boolean => isWithin(each, file) || globMatcher(each)(file);
    const isKnown = child.plan.outside && this.of(child).hasEdited(originOf(child, path));
    if (!isKnown && named.some(covers)) this.edited(child, path);
    // An answer that says what it wrote holds only while that is still there.
    else if (!isKnown && isInPlace(child)) this.look(child, path);
  }

  private edited(child: Child, given: string): void {
    const origin = originOf(child, given);
    if (isInPlace(child) || origin === realOrSame(resolve(child.cwd, given))) this.of(child).mayHaveEdited(origin);
    else this.of(child).editedCopyOf(origin);
  }

  private ended(child: Child, result: SubagentResult): void {
    if (taskOf(child) !== child) return;
    if (child.kind.name === 'reduce' && result.stopReason === 'completed') this.keepOverflows(child);
    if (isReusedInParts(child)) return;
    const task = this.of(child);
    for (const artifact of result.artifacts) if (artifact.type === 'branch') task.add(artifact);
    task.settle();
    this.tasks.delete(child);
    if (result.stopReason !== 'completed') return;
    const { descriptor, status } = child;
    // A key has the digests of the files that its row names.
    const hasEditedRow =
      isInPlace(child) && possiblePaths(descriptor.input).some((path) => task.hasEdited(originOf(child, path)));
    if (hasEditedRow) this.store.rekeyAnswer(child.id, this.keys.contentNow(descriptor, status.prompt));
    this.store.completeAnswer(child.id, this.keys.setupOf(descriptor.profile), result.treeUsage);
  }

  /** The requests that were too large decided the groups, so the next run comes to the same ones without sending them. */
  private keepOverflows(reduce: Child): void {
    for (const { id, result, descriptor } of reduce.children)
      if (result && isOutOfContext(result))
        this.store.completeAnswer(id, this.keys.setupOf(descriptor.profile), result.treeUsage);
  }

  private of(child: Child): TaskSources {
    const task = taskOf(child);
    const known =
      this.tasks.get(task) ??
      new TaskSources(realOrSame(task.descriptor.cwd), this.sources, (source) => this.store.addSource(task.id, source));
    this.tasks.set(task, known);
    return known;
  }
}

/** A script or a reduce is always run again, and reuses its children one by one. */
const isReusedInParts = ({ kind }: Child): boolean => kind.name === 'workflow' || kind.name === 'reduce';

/** Whose answer rests on what a child reads: its top-level task, or the part of that which is reused by itself. */
function taskOf(child: Child): Child {
  const [top = child, below = top] = [child, ...child.ancestors()].reverse();
  return isReusedInParts(top) ? below : top;
}

const isInPlace = (child: Child): boolean =>
  [child, ...child.ancestors()].every(({ descriptor }) => !descriptor.isolation);

/** Its worktree began with other files than the user's. How they differ is in its key, or among its sources. */
const hasOwnBase = (child: Child): boolean =>
  [child, ...child.ancestors()].some(({ status, descriptor }) => status.base ?? descriptor.base);

/** The absolute path for one of a child's. A file in a worktree stands for the one that it is a copy of. */
function originOf(child: Child, given: string): string {
  let path = resolve(child.cwd, given);
  for (const { cwd, descriptor } of [child, ...child.ancestors()])
    if (isWithin(cwd, path)) path = resolve(descriptor.cwd, relative(cwd, path));
  const { cwd } = taskOf(child).descriptor;
  return isWithin(cwd, path) ? resolve(realOrSame(cwd), relative(cwd, path)) : path;
}

/** A call with no text in it may still have read anything. */
function textsIn(args: Record<string, unknown>): string[] {
  if (typeof args.command === 'string') return [args.command];
  return ['', ...possiblePaths(args).map((text) => `. ${text}`)];
}
