import type { ChildMode, Descriptor, Reduce } from '../../contract/child.js';
import { notResumable, unauthorized } from '../../contract/errors.js';
import type { MergeResult, ParsedMergeOptions } from '../../contract/merge.js';
import { type Json, textBlocks } from '../../contract/message.js';
import { parse } from '../../contract/parse.js';
import type { FileRules } from '../../contract/policy.js';
import { reduceSchema, taskSchema } from '../../contract/request.js';
import type { ScriptSource } from '../../contract/workflow.js';
import { aborted } from '../../scheduler/causes.js';
import { abortOnAny, unlessAborted } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { placedAfter } from '../after/order.js';
import { reserveForSummary } from '../child/budget.js';
import type { Child, LogWriter } from '../child/child.js';
import { newsFor, noticeOf } from '../child/inbox.js';
import { isOpen, summarize } from '../child/status.js';
import type { MergeRequest } from '../merge/request.js';
import { requireCommands } from '../plan/check.js';
import type { ChildSpec, Planner } from '../plan/planner.js';
import {
  type ChildView,
  type Item,
  type Page,
  renderMost,
  renderWithin,
  STEP_RESULT_CHARS,
} from '../served-tools/render.js';
import type { Arguments, DelegatedTask } from '../served-tools/schemas.js';
import { type ChildRequest, type Children, derivedId, placementUnder, type Under } from '../tree/children.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Mailer } from '../tree/mailer.js';
import type { Trees } from '../tree/trees.js';

export interface DelegationParts {
  planner: Planner;
  trees: Trees;
  children: Children;
  lifecycle: Lifecycle;
  mailer: Mailer;
  store: LogWriter;
  clock: Clock;
  rules: FileRules;
  /** A cluster worker has none, since a branch there would reach nobody. */
  merge?(request: MergeRequest): Promise<MergeResult[]>;
}

export type StartedTask = DelegatedTask & { input?: Json };

/** What becomes of a `fan_out`'s results, in place of the parent reading each: a reduce's prompt, a file, or both. */
export interface Gathering extends Partial<Pick<DelegatedTask, 'prompt' | 'provider' | 'model'>> {
  saveTo?: string;
}

interface Call {
  /** The same when the call is replayed, and for no other call of this parent. */
  key: string;
  signal: AbortSignal | undefined;
  resultChars(): number;
  /** For an outside parent. Its reply has a hard limit in bytes, and it is sent a notice of every result. */
  isOutside?: boolean;
  /** For `list_agents`: children that are not in memory. */
  others?: ChildView[];
}

/** One parent's view of the tree, for the length of one tool call. It throws for what the parent may not do. */
export class Delegator {
  /** The notices of the results that the call's output holds. They leave the inbox once that output is recorded or sent. */
  readonly shown = new Set<string>();
  readonly foreground: Child[] = [];
  awaited: string[] = [];
  private readonly self: Child;
  /** Oldest first. */
  private readonly parents: Child[];

  /** The first of `parents` starts children. Any others are earlier clients whose children it has taken over. */
  constructor(
    private readonly parts: DelegationParts,
    parents: [Child, ...Child[]],
    private readonly call: Call,
  ) {
    this.self = parents[0];
    this.parents = parents.toReversed();
  }

  get resultChars(): number {
    return this.call.resultChars();
  }

  /** Gives the child's id. The same `item` of the same call always names the same child. */
  async start(
    { description, output_schema, ...task }: StartedTask,
    mode: 'foreground' | 'background' | 'continuable',
    item: number,
    { after = [], isGathered }: Pick<Descriptor, 'after' | 'isGathered'> = {},
  ): Promise<string> {
    const { planner } = this.parts;
    const earlier = after.map((id) => this.descendant(id).descriptor);
    return this.startChild(item, (under) => {
      const parsed = parse(taskSchema, { ...task, label: description, outputSchema: output_schema });
      const spec = planner.plan(parsed, { origin: 'model', mode, ...under });
      if (earlier.length > 0) Object.assign(spec.descriptor, placedAfter(spec.descriptor, earlier));
      if (isGathered) spec.descriptor.isGathered = true;
      return spec;
    });
  }

  /** Throws what `gather` would. */
  async checkGathering(gathering: Gathering): Promise<void> {
    if (gathering.saveTo !== undefined)
      (await import('./save-results.js')).saveTarget(this.self, gathering.saveTo, this.parts.rules);
    this.planGathering(gathering, [], 'foreground', placementUnder(this.self));
  }

  /** Starts the child that reduces or saves the results `of` others, and gives its id. */
  gather(gathering: Gathering, of: Reduce['of'], mode: ChildMode): Promise<string> {
    return this.startChild('reduce', (under) => this.planGathering(gathering, of, mode, under));
  }

  private planGathering({ saveTo, ...task }: Gathering, of: Reduce['of'], mode: ChildMode, under: Under): ChildSpec {
    const options = parse(reduceSchema, { ...task, prompt: task.prompt ?? `Save the results to ${saveTo}.` });
    const reduce = { of, saveTo, onlySaves: task.prompt === undefined };
    return this.parts.planner.planReduce(options, { origin: 'model', mode, ...under }, reduce);
  }

  private async startChild(item: number | string, plan: ChildRequest['plan']): Promise<string> {
    const { children, lifecycle } = this.parts;
    const child = await children.make(this.self, { key: [this.call.key, item], plan });
    if (child.descriptor.mode === 'foreground') this.foreground.push(child);
    lifecycle.activate(child);
    return child.id;
  }

  async startWorkflow(source: ScriptSource, args: unknown, mode: 'foreground' | 'background'): Promise<string> {
    const { cwd, descriptor } = this.self;
    const [{ readScript }, { workflowTask }] = await Promise.all([
      import('../workflow/script/saved.js'),
      import('../workflow/script/task.js'),
    ]);
    const { text } = readScript(source, { cwd, sandbox: descriptor.profile.policy.sandbox, rules: this.parts.rules });
    const { label: description, ...task } = workflowTask(text, args);
    return this.start({ description, ...task }, mode, 0);
  }

  /** Renders as many of the items as fit beside `taken` other characters. */
  render(items: Item[], taken: number, offset: number): Page {
    if (this.call.isOutside) return renderWithin(items, this.resultChars - taken, offset);
    const limit = STEP_RESULT_CHARS / Math.max(1, this.self.status.step.calls);
    return renderMost(items, limit - taken, this.resultChars - taken, offset);
  }

  view(id: string): ChildView {
    return viewOf(this.descendant(id));
  }

  list(scope: 'children' | 'descendants'): ChildView[] {
    const own = this.parents.flatMap((self) => (scope === 'children' ? self.children : self.descendants()));
    return [...(this.call.others ?? []), ...own.map(viewOf)];
  }

  unread(): string[] {
    const noticed = new Set(this.parents.flatMap(newsFor).flatMap(({ kind, from }) => (kind === 'notice' ? from : [])));
    const children = this.parents.flatMap((self) => self.children);
    return children.flatMap(({ id, runner, descriptor }) =>
      (runner && !descriptor.isGathered) || noticed.has(id) ? id : [],
    );
  }

  async wait(ids: string[], until: 'any' | 'all', timeoutMs?: number): Promise<void> {
    this.awaited = ids;
    let open = ids.map((id) => this.descendant(id));
    const over = abortOnAny([this.call.signal], timeoutMs, this.parts.clock);
    const isOver = (): boolean => {
      open = open.filter(({ status }) => isOpen(status));
      return until === 'all' ? open.length === 0 : open.length < ids.length;
    };
    await Promise.race(this.parents.map((self) => self.until(isOver, over.signal)));
    over.abort();
  }

  /** The parent has seen this child's latest result, so it needs no notice of it. */
  collect(id: string): void {
    const child = this.descendant(id);
    if (!isOpen(child.status)) this.shown.add(noticeOf(child, false).id);
  }

  /** There was no room for this child's result, so it is to come later. */
  keepUnread(id: string): void {
    const child = this.descendant(id);
    const sendsNoNotice = child.descriptor.mode === 'foreground' && !this.call.isOutside;
    if (sendsNoNotice && child.parent === this.self && !isOpen(child.status))
      this.parts.mailer.post(this.self, noticeOf(child, false));
  }

  /** Gives nothing if the call ends first. The merge then goes on, unless the parent itself has been stopped. */
  async merge({
    subagent_ids,
    ...options
  }: Arguments<'merge_subagents'> & ParsedMergeOptions): Promise<MergeResult[] | undefined> {
    const { self, call } = this;
    const { policy } = self.descriptor.profile;
    if (!this.parts.merge) throw unauthorized('You run on a cluster worker, where a branch would reach nobody.');
    if (options.check !== undefined) requireCommands(policy);
    const children = subagent_ids?.length
      ? subagent_ids.map((id) => this.descendant(id))
      : this.parents.flatMap((parent) => parent.children).filter(({ descriptor }) => descriptor.isolation);
    if (children.length === 0) throw notResumable('None of your subagents has worked with isolation: "worktree".');
    const merging = this.parts.merge({
      ...options,
      ...{ run: self.run.id, asker: self.id, ids: children.map(({ id }) => id) },
      onlyOurBranches: policy.sandbox !== 'full-access',
      signal: self.kind.name === 'client' ? undefined : call.signal,
    });
    merging.catch(() => {});
    return unlessAborted(merging, call.signal);
  }

  kill(id: string): void {
    this.parts.lifecycle.kill(this.descendant(id), `Its ancestor ${this.self.id} killed it.`);
  }

  interrupt(id: string): void {
    this.parts.lifecycle.stop(
      this.descendant(id),
      'interrupt',
      aborted(`Its ancestor ${this.self.id} interrupted it.`),
    );
  }

  send(id: string, message: string): void {
    const child = this.descendant(id);
    if (!this.parents.includes(child.parent as Child)) throw unauthorized(`Only its direct parent may send to ${id}.`);
    this.parts.mailer.send(child, this.mailId, textBlocks(message));
    reserveForSummary(this.self);
  }

  report(text: string, wakes: boolean): void {
    const { parent, id } = this.self;
    if (!parent || parent.status.state === 'ended') throw notResumable('Your parent has ended.');
    this.parts.mailer.post(parent, { kind: 'report', id: this.mailId, from: id, text, wakes });
  }

  private descendant(id: string): Child {
    const child = this.parts.trees.get(id);
    if (child && [...child.ancestors()].some((above) => this.parents.includes(above))) return child;
    throw unauthorized(`${id} is not one of your subagents; list_agents shows their ids.`);
  }

  /** The same when the call is replayed, so that its mail is not posted twice. */
  private get mailId(): string {
    return derivedId(this.self, [this.call.key, 0]);
  }
}

function viewOf({ status, streamed, result }: Child): ChildView {
  return { ...summarize(status), result, progress: streamed || status.output };
}
