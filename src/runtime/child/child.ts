import type { ProtectedFolder } from '../../contract/check.js';
import type { Descriptor, ProviderPlan } from '../../contract/child.js';
import type { ChildRef, Progress } from '../../contract/events.js';
import type { ChildEvent } from '../../contract/log.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { SubagentResult } from '../../contract/result.js';
import type { TypedSchema } from '../../contract/tool.js';
import { addUsage, NO_USAGE, type Usage } from '../../contract/usage.js';
import { Account, amountOf } from '../../scheduler/ledger.js';
import type { Row } from '../../store/store.js';
import { unlessAborted } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { Changes } from '../../util/deferred.js';
import type { Redactor } from '../../util/text.js';
import type { Events } from '../events.js';
import { type Kind, kindOf } from './kind.js';
import type { RunState } from './run-state.js';
import { type ChildStatus, isAtWork, isAwaiting, isOpen, lastResult, providerName, summarize } from './status.js';
import { transition } from './transition.js';
import type { Tree } from './tree.js';

/** Where a child's events are written: the store or, on a cluster worker, the connection to the submitter. */
export interface LogWriter {
  append(child: Child, seq: number, at: number, event: ChildEvent): void;
  flushed(): Promise<boolean>;
  readonly failure: Error | undefined;
}

export interface ChildParts {
  store: LogWriter;
  events: Events;
  redact: Redactor;
  clock: Clock;
  /** Is told of each event in the tick that stores it. */
  watch?(child: Child, event: ChildEvent, before: ChildStatus): void;
}

/** What a child has only in the process that created it, since the store cannot keep it. */
export interface Unstored {
  /** Those of its route. A provider that is removed keeps the children that it already has. */
  providers?: SubagentProvider[];
  typed?: TypedSchema;
  signal?: AbortSignal;
  /** Of an answer that is reused: `structured` as the task's zod schema parses it, and what it first cost. */
  reused?: { structured: unknown; usage: Usage };
}

/** Whoever is running a child's turn. A child has one at a time. */
export interface Runner {
  abort(): void;
}

/** A child that is in memory: its status, its place in the tree, and the one way to change its status, `record`. */
export class Child {
  readonly id: string;
  readonly children: Child[] = [];
  /** The forks in memory that a program made from it, and the other way round. Each is in a tree of its own. */
  readonly forks = new Set<Child>();
  forkedFrom: Child | undefined;
  /** Its own and its descendants', over all turns. */
  treeUsage: Usage = NO_USAGE;
  /** How many of its descendants have an open turn. */
  openBelow = 0;
  /** How many of those wait for a person or a batch. */
  awaitingBelow = 0;
  /** Its turn is past the point where its model could be told anything. */
  isEnding = false;
  account = new Account([]);
  unstored: Unstored = {};
  runner: Runner | undefined;
  observer: ((event: ChildEvent) => void) | undefined;
  /** Resolves once its last event is stored, or could not be. */
  stored: Promise<boolean> = Promise.resolve(true);
  /** The folder that it works in, which is its worktree once it has one. */
  cwd: string;
  /** Set once its protected files have been noted, or found again, in this process. */
  protectedFolder: ProtectedFolder | undefined;
  /** Notified when it records an event, when its run is told something, and when `openBelow` or `awaitingBelow` changes. */
  readonly changes = new Changes();
  private text = '';
  private wasLookedAt = false;

  constructor(
    private readonly parts: ChildParts,
    readonly run: RunState,
    readonly tree: Tree<Child>,
    readonly parent: Child | undefined,
    public status: ChildStatus,
  ) {
    ({ id: this.id, cwd: this.cwd } = status.descriptor);
    parent?.children.push(this);
    this.propagate(status.totalUsage, Number(isOpen(status)), Number(isAwaiting(status)));
  }

  get descriptor(): Descriptor {
    return this.status.descriptor;
  }

  get plan(): ProviderPlan {
    return this.descriptor.profile.route[this.status.routeIndex]?.plan ?? {};
  }

  get kind(): Kind {
    return kindOf(this.descriptor);
  }

  /** Whether it is one of its run's tasks. A client is none, but the children that it starts are. */
  get isTask(): boolean {
    return !this.parent || this.parent.kind.name === 'client';
  }

  /** Of its latest turn, unless one is open. */
  get result(): SubagentResult | undefined {
    return lastResult(this.status);
  }

  get ref(): ChildRef {
    const { id, parentSession: parentId, run, label, phase, delegationDepth: depth, profile } = this.descriptor;
    const { model, vendor } = this.plan;
    return {
      id,
      parentId,
      run,
      provider: providerName(this.status),
      label,
      depth,
      ...(phase && { phase }),
      agent: profile.agent,
      model,
      vendor,
    };
  }

  /** Whether anyone is likely to want its text before each reply is whole. */
  get isWatched(): boolean {
    return this.wasLookedAt || this.parts.events.wants('subagent/progress');
  }

  get streamed(): string {
    this.wasLookedAt = true;
    return this.parts.redact(this.text);
  }

  get elapsedMs(): number {
    const { elapsedMs, at } = this.status;
    return elapsedMs + (isAtWork(this.status) ? Math.max(0, this.parts.clock.now() - at) : 0);
  }

  get storeFailure(): Error | undefined {
    return this.parts.store.failure;
  }

  *ancestors(): Generator<Child> {
    for (let above = this.parent; above; above = above.parent) yield above;
  }

  descendants(): Child[] {
    return this.children.flatMap((child) => child.subtree());
  }

  subtree(): Child[] {
    return [this, ...this.descendants()];
  }

  /** Takes effect at once. Anything that shows it to the outside world must wait for `stored`. */
  record(unredacted: ChildEvent, at = this.parts.clock.now()): void {
    const { store, redact } = this.parts;
    const event = redact(unredacted);
    const before = this.status;
    const after = transition(before, event, at);
    // This comes first, so that an event which is not JSON throws, and changes nothing.
    store.append(this, before.seq, at, event);
    this.status = after;
    this.parts.watch?.(this, event, before);
    this.stored = store.flushed();
    if (event.type === 'reply' || !isAtWork(after)) this.text = '';

    const usage = event.type === 'usage' || event.type === 'reply' ? event.usage : undefined;
    const change = (holds: (status: ChildStatus) => boolean): number => Number(holds(after)) - Number(holds(before));
    this.propagate(usage, change(isOpen), change(isAwaiting));
    this.changes.notify();
    this.observer?.(event);
    if (!usage) return;
    this.account.charge(amountOf(usage));
    this.progress({ type: 'usage', usage });
  }

  progress(progress: Progress): void {
    const { events, redact } = this.parts;
    if (progress.type === 'text') this.text += progress.text;
    if (progress.type === 'restart') this.text = '';
    if (!events.wants('subagent/progress')) return;
    const event = Object.assign(this.ref, redact(progress));
    // Listeners may call back into the runtime, so none runs in the middle of a change.
    queueMicrotask(() => events.emit('subagent/progress', event));
  }

  /** Waits for a condition on this child, or until `signal` aborts. Its tree stays in memory meanwhile. */
  async until(condition: () => boolean, signal?: AbortSignal): Promise<void> {
    this.tree.hold();
    while (!condition() && !signal?.aborted) await unlessAborted(this.changes.next(), signal);
    this.tree.release();
  }

  row(): Row {
    const { status } = this;
    return {
      summary: summarize(status),
      root: status.descriptor.root,
      open: isOpen(status),
      resultSeq: status.resultSeq,
    };
  }

  private propagate(usage: Usage | undefined, opened: number, awaiting: number): void {
    if (!usage && opened === 0 && awaiting === 0) return;
    if (usage) this.treeUsage = addUsage(this.treeUsage, usage);
    for (const above of this.ancestors()) {
      if (usage) above.treeUsage = addUsage(above.treeUsage, usage);
      above.openBelow += opened;
      above.awaitingBelow += awaiting;
      if (opened !== 0 || awaiting !== 0) above.changes.notify();
    }
  }
}
