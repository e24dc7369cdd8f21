// A cluster worker leases one step's worst case at a time. More would sit unused on one worker while another went short.

import type { Cap, ToSubmitter, ToWorker } from '../contract/remote.js';
import type { TokenCounts } from '../contract/usage.js';
import { unlessAborted } from '../util/abort.js';
import { deferred } from '../util/deferred.js';
import { Allowance } from './allowance.js';
import { Account, NOTHING, type RemoteCaps } from './ledger.js';
import type { PastSteps, ServedStep } from './past-steps.js';

type Leased = Extract<ToWorker, { type: 'leased' }>;
type Request = Extract<ToSubmitter, { type: 'lease' | 'release' | 'keep-back' }>;

/** The submitter's side: for each step that runs on a worker, it holds a reservation on the caps above that subtree. */
export class Leases {
  private readonly accounts = new Map<string, Account>();
  private readonly closings: (() => void)[] = [];
  private readonly releases = new Map<number, (usage?: TokenCounts) => void>();

  constructor(
    root: string,
    private readonly caps: readonly Allowance[],
    private readonly pastOf: (model: string) => PastSteps,
    private readonly send: (message: Leased) => void,
  ) {
    // The root counts among the spenders from the start, so that the first to ask does not take all.
    this.account(root);
  }

  get units(): Cap['unit'][] {
    return [...new Set(this.caps.map(({ unit }) => unit))];
  }

  get overspent(): Allowance | undefined {
    return this.caps.find(({ spent, limit }) => spent > limit);
  }

  receive(request: Request): void {
    if (request.type === 'lease') void this.lease(request);
    else if (request.type === 'keep-back') this.account(request.id).reserveForSummary(request.amount);
    else {
      this.releases.get(request.key)?.(request.usage);
      this.releases.delete(request.key);
    }
  }

  close(): void {
    for (const close of this.closings.splice(0)) close();
    for (const key of this.releases.keys()) this.receive({ type: 'release', key });
    for (const account of this.accounts.values()) account.reserveForSummary(NOTHING);
  }

  private async lease({ key, id, model, ...size }: Extract<Request, { type: 'lease' }>): Promise<void> {
    const withdrawn = new AbortController();
    this.releases.set(key, () => withdrawn.abort());
    const granted = await this.account(id).reserve(size, { past: this.pastOf(model), signal: withdrawn.signal });
    if (granted instanceof Allowance) this.send({ type: 'leased', key, cap: capOf(granted) });
    else if (withdrawn.signal.aborted) granted?.release();
    else if (granted) {
      const { outputTokens, isShare, loweredBy, release } = granted;
      this.releases.set(key, (usage) => release(usage && { usage }));
      this.send({ type: 'leased', key, outputTokens, isShare, cap: loweredBy && capOf(loweredBy) });
    }
  }

  private account(id: string): Account {
    const account = this.accounts.get(id) ?? new Account(this.caps);
    if (!this.accounts.has(id)) this.closings.push(account.open());
    this.accounts.set(id, account);
    return account;
  }
}

const capOf = ({ unit, limit, holder }: Allowance): Cap => ({ unit, limit, holder });

/** The worker's side. */
export class LeaseRequests {
  private readonly waiting = new Map<number, (answer: Leased) => void>();
  private keys = 0;

  constructor(private readonly send: (message: Request) => void) {}

  receive(answer: Leased): void {
    this.waiting.get(answer.key)?.(answer);
  }

  capsFor(id: string, model: () => string): RemoteCaps {
    return {
      reserveForSummary: (amount) => this.send({ type: 'keep-back', id, amount }),
      reserve: async (size, { signal }) => {
        const key = ++this.keys;
        const answered = deferred<Leased>();
        const release = (served?: ServedStep): void => this.send({ type: 'release', key, usage: served?.usage });
        this.waiting.set(key, answered.resolve);
        this.send({ type: 'lease', key, id, model: model(), ...size });
        const { outputTokens, isShare = false, cap } = (await unlessAborted(answered.promise, signal)) ?? {};
        this.waiting.delete(key);
        const loweredBy = cap && new Allowance(cap.unit, cap.limit, 0, cap.holder);
        if (outputTokens !== undefined) return { outputTokens, loweredBy, isShare, release };
        release();
        return loweredBy;
      },
    };
  }
}
