import { unlessAborted } from '../../contract/abort.js';
import { GUARDS } from '../../contract/budget.js';
import type { Descriptor, ProviderPlan } from '../../contract/child.js';
import { type Deferred, deferred } from '../../contract/deferred.js';
import type { ChildRef, Progress } from '../../contract/events.js';
import type { ChildEvent } from '../../contract/log.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { TypedSchema } from '../../contract/tool.js';
import { addUsage, NO_USAGE, subtractUsage, type Usage } from '../../contract/usage.js';
import { Account, type Allowance, allowancesFor, amountOf, NOTHING } from '../../scheduler/ledger.js';
import type { Logged, Row } from '../../store/store.js';
import type { Keeper } from '../engine.js';
import type { SubtreeLoan } from '../remote/mirror.js';
import type { RunState } from '../run/runs.js';
import type { Tree } from '../tree/trees.js';
import type { Activation } from '../turn/activation.js';
import { lostStep } from './lost-step.js';
import { isOpen, type Life, summarize } from './status.js';
import { transition } from './transition.js';

/** A child that is in memory: its state, its place in the tree, and the one way to change either, `record`. */
export class Child implements Logged {
  readonly id: string;
  readonly runId: string;
  readonly children: Child[] = [];
  /** The forks in memory that a program made from it, and the other way round. Each is in a tree of its own. */
  readonly forks = new Set<Child>();
  forkedFrom: Child | undefined;
  /** Its own and its descendants', over their whole lives. */
  treeUsage: Usage = NO_USAGE;
  /** How many of its descendants have an open turn. */
  openBelow = 0;
  account = new Account([]);
  activation: Activation | undefined;
  /** Set while it runs on another machine. */
  loan: SubtreeLoan | undefined;
  /** Resolves once its last event is stored, or could not be. */
  stored: Promise<boolean> = Promise.resolve(true);
  /** The folder that it works in, which is its worktree once it has one. */
  cwd: string;

  // What a program gave it, which the store cannot keep.
  providers: SubagentProvider[] | undefined;
  typed: TypedSchema | undefined;
  signal: AbortSignal | undefined;

  private change: Deferred<void> | undefined;

  constructor(
    readonly supervisor: Keeper,
    readonly run: RunState,
    readonly tree: Tree,
    readonly parent: Child | undefined,
    public life: Life,
  ) {
    ({ id: this.id, run: this.runId, cwd: this.cwd } = life.descriptor);
    parent?.children.push(this);
    this.propagate(life.totalUsage, Number(isOpen(life)));
  }

  get descriptor(): Descriptor {
    return this.life.descriptor;
  }

  get plan(): ProviderPlan {
    return this.descriptor.profile.route[this.life.routeIndex]?.plan ?? {};
  }

  /** A provider that is removed keeps the children that it already has. */
  get provider(): SubagentProvider {
    return this.providers?.[this.life.routeIndex] ?? this.supervisor.registry.get(summarize(this.life).provider);
  }

  /** The text of its step in flight. */
  get streamed(): string {
    return this.supervisor.redact(this.loan?.streamed(this) ?? this.activation?.streamed ?? '');
  }

  /** Whether its work, its worktree and its children are on another machine. */
  get isRemote(): boolean {
    const provider = this.providers?.[this.life.routeIndex] ?? this.supervisor.registry.find(this.ref.provider);
    return this.descriptor.remote ?? provider?.remote ?? false;
  }

  get ref(): ChildRef {
    const { id, parentId, run, provider, label, depth } = summarize(this.life);
    const { model, vendor } = this.plan;
    return { id, parentId, run, provider, label, depth, agent: this.descriptor.profile.agent, model, vendor };
  }

  *ancestors(): Generator<Child> {
    for (let above = this.parent; above; above = above.parent) yield above;
  }

  /** In pre-order. */
  *descendants(): Generator<Child> {
    for (const child of this.children) {
      yield child;
      yield* child.descendants();
    }
  }

  /** The caps that cover it and are not its own. */
  get capsAbove(): Allowance[] {
    if (this.parent) return this.parent.account.caps;
    return this.forkedFrom
      ? [...new Set([...this.run.allowances, ...this.forkedFrom.account.caps])]
      : this.run.allowances;
  }

  /** Parents first, and only once the whole tree is in memory, since a cap covers what descendants have spent. */
  openAccount(isNew = false): void {
    const { id, life } = this;
    const { budget } = life.descriptor;
    const mayHaveForks = !isNew && (budget.tokens ?? budget.cost) !== undefined;
    const forked = (mayHaveForks && this.supervisor.forks?.spentUnder(id)) || NOTHING;
    const { tokens, cost } = amountOf(subtractUsage(this.treeUsage, life.writtenOff.tree));
    const spentItself = amountOf(subtractUsage(life.totalUsage, life.writtenOff.own));
    const guard = budget.tokens === undefined ? { tokens: GUARDS.tokens } : {};
    this.account = new Account(
      [
        ...this.capsAbove,
        ...allowancesFor(budget, { tokens: tokens + forked.tokens, cost: cost + forked.cost }, { kind: 'child', id }),
        ...allowancesFor(guard, spentItself, { kind: 'guard', id }),
      ],
      this.run.lenderFor?.(id),
    );
  }

  /** For a turn whose process was lost, and so could not say what its step in flight had used. */
  chargeLostStep(at?: number): void {
    const usage = lostStep(this.life);
    if (usage) this.record({ type: 'usage', usage }, at);
  }

  /** Takes effect at once. Whatever the outside world is to see of it waits for `stored`. */
  record(unredacted: ChildEvent, at = Date.now()): void {
    const { store, redact } = this.supervisor;
    const event = redact(unredacted);
    const before = this.life;
    const after = transition(before, event, at);
    // First, so that an event which is not JSON is thrown back at its sender, and changes nothing.
    store.append(this, before.seq, at, event);
    this.life = after;
    this.stored = store.flushed();

    const usage = event.type === 'usage' || event.type === 'reply' ? event.usage : undefined;
    this.propagate(usage, Number(isOpen(this.life)) - Number(isOpen(before)));
    this.changed();
    this.loan?.recorded(this, event);
    if (!usage) return;
    this.account.charge(amountOf(usage));
    this.progress({ type: 'usage', usage });
  }

  progress(progress: Progress): void {
    const { events, redact } = this.supervisor;
    if (!events.wants('subagent/progress')) return;
    const event = { ...this.ref, ...redact(progress) };
    // Listeners may call back into the runtime, so none runs in the middle of a change.
    queueMicrotask(() => events.emit('subagent/progress', event));
  }

  /** Waits for a condition on this child, or until `signal` aborts. Its tree stays in memory meanwhile. */
  async until(condition: () => boolean, signal?: AbortSignal): Promise<void> {
    this.tree.hold();
    while (!condition() && !signal?.aborted) {
      this.change ??= deferred();
      await unlessAborted(this.change.promise, signal);
    }
    this.tree.release();
  }

  changed(): void {
    this.change?.resolve();
    this.change = undefined;
  }

  row(): Row {
    const { life } = this;
    return { summary: summarize(life), root: life.descriptor.root, open: isOpen(life), resultSeq: life.resultSeq };
  }

  private propagate(usage: Usage | undefined, opened: number): void {
    if (!usage && opened === 0) return;
    if (usage) this.treeUsage = addUsage(this.treeUsage, usage);
    for (const above of this.ancestors()) {
      if (usage) above.treeUsage = addUsage(above.treeUsage, usage);
      above.openBelow += opened;
      if (opened !== 0) above.changed();
    }
  }
}
