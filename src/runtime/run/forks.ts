import { type SubagentError, unauthorized } from '../../contract/errors.js';
import type { Amount } from '../../contract/usage.js';
import type { Store } from '../../store/store.js';
import type { Child } from '../child/child.js';
import type { ChildStatus } from '../child/status.js';
import type { Trees } from '../tree/trees.js';
import type { Ownership } from './ownership.js';
import type { Runs } from './runs.js';

/**
 * A fork that a program makes is a task of its own run, and so the root of a tree of its own. Its parent's caps still
 * cover it. So the parent's tree stays in memory beside it, and both spend from the same allowances.
 */
export class Forks {
  private readonly joined = new WeakMap<Child, Promise<void>>();

  constructor(
    private readonly trees: Trees,
    private readonly runs: Runs,
    private readonly ownership: Ownership,
    private readonly store: Store,
  ) {}

  lineage(id: string): ChildStatus[] {
    const status = this.trees.peek(id);
    const above = status.descriptor.parentSession;
    return above ? [status, ...this.lineage(above)] : [status];
  }

  isCapped(lineage: ChildStatus[], unit: keyof Amount): boolean {
    return lineage.some(
      ({ descriptor: { budget, run } }) =>
        budget[unit] ?? (this.runs.find(run)?.record ?? this.store.read.run(run))?.budget[unit],
    );
  }

  /** If a child is in a fork's tree, this resolves once that tree spends from the caps above it. */
  joinCaps({ tree, descriptor }: Child): Promise<void> | undefined {
    const root = tree.members.get(descriptor.root);
    if (!root?.descriptor.parentSession) return undefined;
    if (!this.joined.has(root)) this.joined.set(root, this.link(root, root.descriptor.parentSession));
    return this.joined.get(root);
  }

  private async link(fork: Child, id: string): Promise<void> {
    if (!this.trees.get(id)) {
      const lineage = this.lineage(id);
      if (!this.isCapped(lineage, 'tokens') && !this.isCapped(lineage, 'cost')) return;
      const { run } = (lineage[0] as ChildStatus).descriptor;
      if (await this.ownership.claim(run)) throw cappedElsewhere(id, run);
    }
    await this.trees.with(id, async (parent) => {
      await this.joinCaps(parent);
      parent.tree.hold();
      parent.forks.add(fork);
      fork.forkedFrom = parent;
      this.trees.openAccounts(fork.tree);
    });
  }
}

const cappedElsewhere = (id: string, run: string): SubagentError =>
  unauthorized(
    `Its parent ${id} is under a cap that another process keeps; fork it there, or retry once that has left the run ${run}.`,
  );
