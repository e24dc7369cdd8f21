import { batchPrice, type Price } from '../../contract/price.js';
import type { StopCause } from '../../contract/result.js';
import type { Amount } from '../../contract/usage.js';
import { Allowance } from '../../scheduler/allowance.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { Account, NOTHING, REMAINDER } from '../../scheduler/ledger.js';
import type { StoredBatch, StoredRequest } from '../../store/batches.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import type { Trees } from '../tree/trees.js';

/** `later`: it would fit once the requests before it have been counted. */
export type Fit = { lowered: StoredRequest['lowered']; reserved: Amount } | { unaffordable: StopCause } | 'later';

/** What a run's batches may use at worst, held against every cap above their children until all of it has been counted. */
export class Reservations {
  /** One sum for each cap, so that they take no memory for each request. */
  private readonly held = new Map<Allowance, number>();
  /** A cap that siblings share lives in their tree, which must therefore stay in memory. */
  private readonly sharing = new Set<Child['tree']>();

  constructor(
    private readonly run: RunState,
    private readonly trees: Trees,
    sentEarlier: StoredBatch[],
  ) {
    for (const { reserved } of sentEarlier) {
      for (const cap of run.allowances) {
        cap.reserved += reserved[cap.unit];
        this.hold(cap, reserved[cap.unit]);
      }
    }
  }

  /** `among`: how many requests wait, each of which is to get a share. */
  reserve(request: StoredRequest, backend: string, price: Price | undefined, among: number): Fit | Promise<Fit> {
    const fit = (
      caps: readonly Allowance[],
      isHeld: (cap: Allowance) => boolean,
      sharers: (cap: Allowance) => number,
    ): Fit => {
      if (caps.length === 0) return { lowered: undefined, reserved: NOTHING };
      const before = caps.map(({ reserved }) => reserved);
      for (const cap of caps) cap.spenders += sharers(cap);
      const size = { ...request.size, price: price && batchPrice(price) };
      const tried = new Account(caps).tryToReserve(size, this.run.pastSteps(backend));
      for (const cap of caps) cap.spenders -= sharers(cap);

      const short = tried instanceof Allowance ? tried : 'full' in tried && isNearlySpent(tried.full) && tried.full;
      if (short) return { unaffordable: outOfAllowance(short, request.child) };
      if (tried instanceof Allowance || 'full' in tried) return 'later';
      const reserved = { ...NOTHING };
      for (const [index, cap] of caps.entries()) {
        const amount = cap.reserved - (before[index] ?? 0);
        if (isHeld(cap)) this.hold(cap, amount);
        else cap.release(amount);
        if (this.run.allowances.includes(cap)) reserved[cap.unit] = amount;
      }
      const { loweredBy, isShare, outputTokens: outputLimit } = tried;
      const cause = loweredBy && !isShare ? outOfAllowance(loweredBy, request.child) : undefined;
      return { lowered: loweredBy && { outputLimit, cause }, reserved };
    };
    if (!request.isCapped)
      return fit(
        this.run.allowances,
        () => true,
        () => among,
      );

    return this.trees.with(request.child, ({ account, tree, children }) => {
      const isRuns = (cap: Allowance): boolean => this.run.allowances.includes(cap);
      const isOwn = ({ holder }: Allowance): boolean => holder.id === request.child && children.length === 0;
      if (!account.caps.every((cap) => isRuns(cap) || isOwn(cap)) && !this.sharing.has(tree)) {
        this.sharing.add(tree);
        tree.hold();
      }
      const sharers = (cap: Allowance): number =>
        isOwn(cap) ? 1 : isRuns(cap) ? among : Math.min(among, tree.members.size);
      return fit(account.caps, (cap) => !isOwn(cap), sharers);
    });
  }

  release(): void {
    for (const [cap, amount] of this.held) cap.release(amount);
    for (const cap of this.held.keys()) cap.admit();
    for (const tree of this.sharing) tree.release();
    this.held.clear();
    this.sharing.clear();
  }

  private hold(cap: Allowance, amount: number): void {
    this.held.set(cap, (this.held.get(cap) ?? 0) + amount);
  }
}

/** Each further batch would take up to a day, and buy less than the one before. */
const isNearlySpent = ({ limit, spent }: Allowance): boolean => limit - spent <= limit * REMAINDER;
