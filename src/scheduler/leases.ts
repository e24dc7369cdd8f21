import { unlessAborted } from '../contract/abort.js';
import { deferred } from '../contract/deferred.js';
import type { CapData, ToBorrower, ToLender } from '../contract/remote.js';
import { Account, Allowance, type Lender, NOTHING } from './ledger.js';

type Leased = Extract<ToBorrower, { type: 'leased' }>;
type Request = Extract<ToLender, { type: 'lease' | 'release' | 'keep-back' }>;

// A slice of budget is one step's worst case. A larger one would sit idle on one worker while another went short.

/** The lender's side: holds a reservation on the caps above a lent subtree for each step that runs elsewhere. */
export class Leases {
  private readonly accounts = new Map<string, Account>();
  private readonly held = new Map<number, () => void>();

  constructor(
    private readonly caps: readonly Allowance[],
    private readonly send: (message: Leased) => void,
  ) {}

  get units(): CapData['unit'][] {
    return [...new Set(this.caps.map(({ unit }) => unit))];
  }

  get passed(): Allowance | undefined {
    return this.caps.find(({ spent, limit }) => spent > limit);
  }

  receive(request: Request): void {
    if (request.type === 'lease') void this.lease(request);
    else if (request.type === 'keep-back') this.account(request.id).keepBack(request.amount);
    else {
      this.held.get(request.key)?.();
      this.held.delete(request.key);
    }
  }

  close(): void {
    for (const key of this.held.keys()) this.receive({ type: 'release', key });
    for (const account of this.accounts.values()) account.keepBack(NOTHING);
  }

  private async lease({
    key,
    id,
    inputTokens,
    outputLimit,
    likelyOutput,
    price,
  }: Extract<Request, { type: 'lease' }>): Promise<void> {
    const withdrawn = new AbortController();
    this.held.set(key, () => withdrawn.abort());
    const granted = await this.account(id).reserve(inputTokens, outputLimit, price, withdrawn.signal, likelyOutput);
    if (granted instanceof Allowance) this.send({ type: 'leased', key, cap: dataOf(granted) });
    else if (withdrawn.signal.aborted) granted?.release();
    else if (granted) {
      this.held.set(key, granted.release);
      this.send({
        type: 'leased',
        key,
        outputTokens: granted.outputTokens,
        isShare: granted.isShare,
        cap: granted.loweredBy && dataOf(granted.loweredBy),
      });
    }
  }

  private account(id: string): Account {
    const account = this.accounts.get(id) ?? new Account(this.caps);
    this.accounts.set(id, account);
    return account;
  }
}

const dataOf = ({ unit, limit, holder }: Allowance): CapData => ({ unit, limit, holder });

/** The borrower's side. */
export class LeaseRequests {
  private readonly waiting = new Map<number, (answer: Leased) => void>();
  private keys = 0;

  constructor(private readonly send: (message: Request) => void) {}

  receive(answer: Leased): void {
    this.waiting.get(answer.key)?.(answer);
  }

  lenderFor(id: string): Lender {
    return {
      keepBack: (amount) => this.send({ type: 'keep-back', id, amount }),
      reserve: async (inputTokens, outputLimit, price, signal, likelyOutput = outputLimit) => {
        const key = ++this.keys;
        const answered = deferred<Leased>();
        const release = (): void => this.send({ type: 'release', key });
        this.waiting.set(key, answered.resolve);
        this.send({ type: 'lease', key, id, inputTokens, outputLimit, likelyOutput, price });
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
