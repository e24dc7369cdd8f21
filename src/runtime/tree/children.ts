import { createHash } from 'node:crypto';
import { SubagentError } from '../../contract/errors.js';
import type { StopCause } from '../../contract/result.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { attempt } from '../../util/errors.js';
import { reserveForSummary } from '../child/budget.js';
import type { Child } from '../child/child.js';
import type { ChildSpec, Placement } from '../plan/planner.js';
import type { Trees } from './trees.js';

/** The same when work is replayed, and different for each child of one parent. */
export type ChildKey = (string | number)[];

/** Gives children the answers that an earlier run of the same name has for them. */
export interface ChildReuse {
  match(spec: ChildSpec): Promise<ChildSpec>;
  /** Counts a child that this run has already, so that the next one like it is a new sample. */
  skip(spec: ChildSpec): void;
}

export type Under = Pick<Placement, 'parent' | 'cwd' | 'costIsCapped'>;

export interface ChildRequest {
  key: ChildKey;
  /** Throws to refuse the child. */
  plan(under: Under): ChildSpec;
  reuse?: ChildReuse;
}

/** A run's or a parent's limit leaves no room for another child. */
export class LimitReached extends SubagentError {
  constructor(readonly stop: StopCause) {
    super('UNAUTHORIZED', stop.diagnostic);
  }
}

/** The one way that a child is made under a parent: by a model, a script, a best-of task or a merge. */
export class Children {
  constructor(
    private readonly trees: Trees,
    private readonly draining: AbortSignal,
  ) {}

  find(parent: Child, key: ChildKey): Child | undefined {
    return this.trees.get(idOf(parent, key));
  }

  /** Gives the child that has this key already, or else stores a new one. The caller activates it. */
  async make(parent: Child, { key, plan, reuse }: ChildRequest): Promise<Child> {
    const under = placementUnder(parent);
    const known = this.find(parent, key);
    if (known) {
      if (reuse) attempt(() => reuse.skip(plan(under)));
      return known;
    }

    const spec = reuse ? await reuse.match(plan(under)) : plan(under);
    const { stop, state } = parent.status;
    // Only a merge has work for a task that has ended.
    if (this.draining.aborted || stop || (state === 'ended' && spec.descriptor.role !== 'mender'))
      throw new SubagentError('DRAINING', 'You are being stopped, and can start no more subagents.');
    const exhausted = spec.answer?.reused ? undefined : parent.account.exhausted;
    const limit = childLimitFor(parent, spec) ?? (exhausted && outOfAllowance(exhausted, parent.id));
    if (limit) throw new LimitReached(limit);

    const child = this.trees.create(spec, parent.run, parent, idOf(parent, key));
    reserveForSummary(parent);
    return child;
  }
}

export const placementUnder = ({ status, cwd, account }: Child): Under => ({
  parent: status,
  cwd,
  costIsCapped: account.caps.some(({ unit }) => unit === 'cost'),
});

/** Why the run has no room for this child, if it has none. A program's own tasks, and their candidates, do not count. */
export function childLimitFor({ run }: Child, { descriptor }: ChildSpec): StopCause | undefined {
  if (descriptor.origin !== 'model' || run.delegated < run.childLimit) return undefined;
  const diagnostic = `The run has started all ${run.childLimit} of its subagents; raise runBudget.children (--max-agents), or do without more.`;
  return { stopReason: 'error', diagnostic };
}

/** The same in any process, so that work which is replayed finds what it made before. */
export const derivedId = (parent: Child, key: ChildKey): string =>
  createHash('sha256')
    .update([parent.id, ...key].join(' '))
    .digest('hex')
    .slice(0, 12);

const idOf = (parent: Child, key: ChildKey): string => `${parent.run.id}-${derivedId(parent, key)}`;
