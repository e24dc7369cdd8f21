import type { Descriptor } from '../../contract/child.js';
import type { RuntimeEvents } from '../../contract/events.js';
import type { RunSubtree, Snapshot, ToWorker, WorkerSubtree } from '../../contract/remote.js';
import { LeaseRequests } from '../../scheduler/leases.js';
import { NOTHING } from '../../scheduler/ledger.js';
import { messageOf } from '../../util/errors.js';
import { RunState } from '../child/run-state.js';
import { isOpen } from '../child/status.js';
import { replay } from '../child/transition.js';
import type { DelegationParts } from '../delegation/delegator.js';
import { createEngine, type SharedParts } from '../engine.js';
import { Events } from '../events.js';
import { PARENT } from '../remote/wire.js';
import { closing } from '../tree/lifecycle.js';
import { adopt, lastDescriptor, standInParent } from './adopt.js';
import { Patches } from './patches.js';
import { Relay } from './relay.js';

/** Lets a cluster worker run subtrees for submitters, on its own slots, providers and rate limits. */
export function subtreeRunner(shared: SharedParts): RunSubtree {
  const current = new Map<string, WorkerSubtree>();
  return (provider, snapshot, send) => {
    const id = snapshot.logs[0]?.[0]?.type === 'descriptor' ? snapshot.logs[0][0].descriptor.id : '';
    // We may be given a child again before we have noticed that the submitter took it back.
    const earlier = current.get(id);
    earlier?.abandon();
    const subtree = new Subtree(shared, [provider, snapshot, send], earlier?.done);
    current.set(id, subtree);
    void subtree.done.then(() => current.get(id) === subtree && current.delete(id));
    return subtree;
  };
}

/** Runs children with the same code as their owner would, but with a `Relay` in place of the store. */
class Subtree implements WorkerSubtree {
  readonly done: Promise<void>;
  private readonly engine: DelegationParts;
  private readonly relay: Relay;
  private readonly patches: Patches;
  private readonly leases = new LeaseRequests((message) => this.relay.send(message));
  private run: RunState | undefined;
  private early: ToWorker[] | undefined = [];

  constructor(
    private readonly shared: SharedParts,
    [provider, snapshot, send]: Parameters<RunSubtree>,
    earlier: Promise<void> | undefined,
  ) {
    const events = new Events(shared.log);
    events.on('subagent/progress', (event) => this.sendProgress(event));
    this.patches = new Patches(shared.workspace, shared.log);
    this.relay = new Relay(send, this.patches);
    this.engine = createEngine(shared, {
      store: this.relay,
      events,
      source: { logs: () => this.relay.read, run: () => this.run as RunState },
      worktrees: this.patches,
    });
    this.done = Promise.resolve(earlier)
      .then(() => this.serve(provider, snapshot))
      .catch((error) => send({ type: 'refused', diagnostic: shared.redact(messageOf(error)) }))
      .then(() => this.patches.close());
  }

  receive(message: ToWorker): void {
    const { trees, lifecycle, mailer } = this.engine;
    if (message.type === 'stored') {
      if (this.run) this.run.delegated = Math.max(this.run.delegated, message.started);
      this.relay.stored(message.key);
    } else if (message.type === 'leased') this.leases.receive(message);
    else if (message.type === 'suspend') lifecycle.halt('suspend at once', closing());
    else if (this.early) this.early.push(message);
    else if (message.type !== 'snapshot') {
      const child = trees.get(message.id);
      if (child && message.type === 'stop') lifecycle.stop(child, message.kind, message.cause);
      if (child && message.type === 'mail') mailer.post(child, message.mail);
    }
  }

  abandon(): void {
    this.receive({ type: 'suspend' });
    this.relay.disconnect();
  }

  /** The submitter already knows each child's `ChildRef`, and gets usage and state from the events. */
  private sendProgress(event: RuntimeEvents['subagent/progress']): void {
    const { id, parentId, run, provider, label, depth, agent, model, vendor, ...progress } = event;
    if (progress.type !== 'usage' && progress.type !== 'state') this.relay.send({ type: 'progress', id, progress });
  }

  private async serve(provider: string | undefined, snapshot: Snapshot): Promise<void> {
    const { trees, lifecycle, mailer } = this.engine;
    const folders = await this.load(provider, snapshot);
    await trees.with(PARENT, async (parent) => {
      for (const child of parent.descendants()) child.cwd = folders.get(child.id) ?? child.cwd;
      const early = this.early ?? [];
      this.early = undefined;
      for (const child of parent.descendants().reverse()) {
        mailer.wakeIfIdle(child);
        lifecycle.activate(child);
      }
      for (const message of early) this.receive(message);
      await lifecycle.idle();
      await this.relay.flushed();
    });
  }

  /** Gives the folder that each child works in. A descendant's may lie in a worktree, which must be there first. */
  private async load(provider: string | undefined, { logs, capped, children }: Snapshot): Promise<Map<string, string>> {
    const top = standInParent(lastDescriptor(logs[0] ?? []), this.shared.config.cwd);
    const at = this.engine.clock.now();
    // The submitter keeps the caps. These only say that there are some.
    const caps = Object.fromEntries(capped.map((unit) => [unit, Number.POSITIVE_INFINITY]));
    this.run = new RunState(
      { id: top.run, createdAt: at, budget: { ...caps, children: children.limit }, launch: null, status: 'ready' },
      { ...NOTHING, children: children.started },
      capped.length > 0 ? (id, model) => this.leases.capsFor(id, model) : undefined,
    );

    const descriptors = new Map<string, Descriptor>([[PARENT, top]]);
    const folders = new Map([[PARENT, top.cwd]]);
    this.relay.restore(PARENT, [{ type: 'descriptor', descriptor: top, seq: 0, at }]);
    for (const sent of logs) {
      const parent = descriptors.get(lastDescriptor(sent).parentSession ?? '') ?? top;
      const place = { parent, cwd: folders.get(parent.id) ?? top.cwd, provider, costIsCapped: this.run.capsCost };
      const log = adopt(this.shared, sent, place);
      const status = replay(log);
      if (!status) continue;
      const { id, cwd, isolation } = status.descriptor;
      this.relay.restore(id, log);
      descriptors.set(id, status.descriptor);
      folders.set(id, isolation && isOpen(status) ? await this.patches.enter({ status }) : cwd);
    }
    return folders;
  }
}
