import { SubagentError } from '../../contract/errors.js';
import type { Amount } from '../../scheduler/ledger.js';
import { spentByForks } from '../../store/spending.js';
import type { Child } from '../child/child.js';
import type { Life } from '../child/status.js';
import type { Supervisor } from '../supervisor.js';

/**
 * A fork that a program makes is a task of its own run, and so the top of a tree of its own. It is still under its
 * parent, whose tree stays in memory beside it, so that both spend from the same allowances.
 */
export class Forks {
  constructor(private readonly supervisor: Supervisor) {}

  /** A child and all that is above it, nearest first, whoever owns them. */
  lineage(id: string): Life[] {
    const life = this.supervisor.trees.peek(id);
    const above = life.descriptor.parentSession;
    return above ? [life, ...this.lineage(above)] : [life];
  }

  /** Whether any of these children, or any of their runs, has a cap in this unit. */
  isCapped(lineage: Life[], unit: keyof Amount): boolean {
    const { supervisor } = this;
    return lineage.some(
      ({ descriptor: { budget, run } }) =>
        budget[unit] ?? (supervisor.runs.find(run)?.record ?? supervisor.store.read.run(run))?.budget[unit],
    );
  }

  spentUnder(id: string): Amount {
    return spentByForks(this.supervisor.store.read, id);
  }

  /** Resolves once the tree that `child` is in spends from the caps above it. */
  join({ tree }: Child): Promise<void> | undefined {
    const top = tree.members[0];
    if (top?.descriptor.parentSession) tree.joined ??= this.link(top, top.descriptor.parentSession);
    return tree.joined;
  }

  private async link(fork: Child, id: string): Promise<void> {
    const { trees, owners } = this.supervisor;
    if (!trees.get(id)) {
      const lineage = this.lineage(id);
      if (!this.isCapped(lineage, 'tokens') && !this.isCapped(lineage, 'cost')) return;
      const { run } = (lineage[0] as Life).descriptor;
      if (await owners.claim(run)) throw keptElsewhere(id, run);
    }
    await trees.with(id, async (parent) => {
      await this.join(parent);
      parent.tree.hold();
      parent.forks.add(fork);
      fork.forkedFrom = parent;
      for (const member of fork.tree.members) member.openAccount();
    });
  }
}

const keptElsewhere = (id: string, run: string): SubagentError =>
  new SubagentError(
    'UNAUTHORIZED',
    `Its parent ${id} is under a cap that another process keeps; fork it there, or retry once that has left the run ${run}.`,
  );
