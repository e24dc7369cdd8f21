import type { Descriptor } from '../../contract/child.js';
import { messageOf } from '../../contract/errors.js';
import type { RuntimeEvents } from '../../contract/events.js';
import type { Borrow, Borrowed, Snapshot, ToBorrower } from '../../contract/remote.js';
import { LeaseRequests } from '../../scheduler/leases.js';
import { post, wakeIfIdle } from '../child/inbox.js';
import { isOpen } from '../child/status.js';
import { replay } from '../child/transition.js';
import { Keeper } from '../engine.js';
import { Events } from '../events.js';
import { PARENT } from '../remote/wire.js';
import { closing, RunState } from '../run/runs.js';
import { stop } from '../tree/lifecycle.js';
import { adopt, lastDescriptor, parentOf } from './adopt.js';
import { Patches } from './patches.js';
import { Relay } from './relay.js';

/** Lets a runtime run subtrees for others, on its own slots, providers and rate limits. */
export function borrower(own: Keeper): Borrow {
  const current = new Map<string, Borrowed>();
  return (provider, snapshot, send) => {
    const id = snapshot.logs[0]?.[0]?.type === 'descriptor' ? snapshot.logs[0][0].descriptor.id : '';
    // A child can be lent to us again before we have noticed that its first loan is over.
    const earlier = current.get(id);
    earlier?.abandon();
    const borrowed = new BorrowedSubtree(own, [provider, snapshot, send], earlier?.done);
    current.set(id, borrowed);
    void borrowed.done.then(() => current.get(id) === borrowed && current.delete(id));
    return borrowed;
  };
}

/** A lent subtree has trees, events and a journal of its own, and shares everything else with its runtime. */
class BorrowedSubtree extends Keeper implements Borrowed {
  override readonly workspace: Keeper['workspace'];
  readonly store: Relay;
  readonly runs = { get: (): RunState => this.run as RunState };
  readonly done: Promise<void>;
  private readonly patches: Patches;
  private readonly leases = new LeaseRequests((message) => this.store.send(message));
  private run: RunState | undefined;
  /** What must wait until the subtree is loaded. */
  private early: ToBorrower[] | undefined = [];

  constructor(own: Keeper, [provider, snapshot, send]: Parameters<Borrow>, earlier: Promise<void> | undefined) {
    super(own, new Events(own.log));
    this.patches = new Patches(own.workspace, this.trees);
    this.workspace = this.patches.workspace();
    this.store = new Relay(send, this.patches);
    this.events.on('subagent/progress', (event) => this.passOn(event));
    this.done = Promise.resolve(earlier)
      .then(() => this.serve(provider, snapshot))
      .catch((error) => send({ type: 'refused', diagnostic: this.redact(messageOf(error)) }))
      .then(() => this.patches.close());
  }

  receive(message: ToBorrower): void {
    if (message.type === 'stored') {
      if (this.run) this.run.delegated = Math.max(this.run.delegated, message.started);
      this.store.stored(message.key);
    } else if (message.type === 'leased') this.leases.receive(message);
    else if (message.type === 'suspend') this.halt('suspend', closing());
    else if (this.early) this.early.push(message);
    else if (message.type !== 'snapshot') {
      const child = this.trees.get(message.id);
      if (child && message.type === 'stop') stop(child, message.kind, message.cause);
      if (child && message.type === 'mail') post(child, message.mail);
    }
  }

  abandon(): void {
    this.halt('suspend', closing());
    this.store.cut();
  }

  /** Home makes usage and state out of the events themselves, and knows whose they are. */
  private passOn(event: RuntimeEvents['subagent/progress']): void {
    const { id, parentId, run, provider, label, depth, agent, model, vendor, ...progress } = event;
    if (progress.type !== 'usage' && progress.type !== 'state') this.store.send({ type: 'progress', id, progress });
  }

  private async serve(provider: string | undefined, snapshot: Snapshot): Promise<void> {
    const { trees } = this;
    const folders = await this.load(provider, snapshot);
    await trees.with(PARENT, async (top) => {
      for (const child of top.descendants()) child.cwd = folders.get(child.id) ?? child.cwd;
      const early = this.early ?? [];
      this.early = undefined;
      for (const child of [...top.descendants()].reverse()) {
        wakeIfIdle(child);
        this.activate(child);
      }
      for (const message of early) this.receive(message);
      await this.settled();
      await this.store.flushed();
    });
  }

  /** Gives the folder that each child works in. A descendant's may lie in a worktree, which must be there first. */
  private async load(provider: string | undefined, { logs, capped, children }: Snapshot): Promise<Map<string, string>> {
    const top = parentOf(lastDescriptor(logs[0] ?? []), this.config.cwd);
    // The caps themselves stay at home. These only say that there are some.
    const budget = {
      ...Object.fromEntries(capped.map((unit) => [unit, Number.POSITIVE_INFINITY])),
      children: children.limit,
    };
    const record = { id: top.run, createdAt: Date.now(), budget, launch: null, status: 'ready' } as const;
    this.run = new RunState(record, { tokens: 0, cost: 0, children: children.started });
    if (capped.length > 0) this.run.lenderFor = (id) => this.leases.lenderFor(id);

    const descriptors = new Map<string, Descriptor>([[PARENT, top]]);
    const folders = new Map([[PARENT, top.cwd]]);
    this.store.restore(PARENT, [{ type: 'descriptor', descriptor: top, seq: 0, at: Date.now() }]);
    for (const sent of logs) {
      const parent = descriptors.get(lastDescriptor(sent).parentSession ?? '') ?? top;
      const log = adopt(this, sent, parent, folders.get(parent.id) ?? top.cwd, {
        provider,
        costIsCapped: capped.includes('cost'),
      });
      const life = replay(log);
      if (!life) continue;
      const { id, cwd, isolation } = life.descriptor;
      this.store.restore(id, log);
      descriptors.set(id, life.descriptor);
      folders.set(id, isolation && isOpen(life) ? await this.patches.enter(life) : cwd);
    }
    return folders;
  }
}
