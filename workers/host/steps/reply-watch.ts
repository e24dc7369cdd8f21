import type { Arrival, Produced, Reply } from '../../../src/contract/model.js';
import { likelyTokens } from '../../../src/models/density.js';
import { type Model, type ModelCall, ModelError, type PartialReply } from '../../../src/models/model.js';
import type { Grant } from '../../../src/pool/protocol.js';
import { onAbort } from '../../../src/util/abort.js';

/** More than this at once was made before any of it was sent. */
const BURST_CHARS = 4000;
const GRADUAL_PIECES = 3;

/** Has the supervisor reserve for this many tokens. It gives how many it has reserved for then. */
export type Grow = (outputTokens: number) => Promise<number>;

/**
 * Follows one model call, so that what the backend has produced is known even if the call is cut off. Under a cap it
 * also notes how the reply arrives, has a reservation that can grow do so, and hangs up on a reply that outgrows it.
 */
export class ReplyWatch {
  /** It was hung up on, since the cap had no more room for it just then. */
  hasOutgrown = false;
  private soFar: () => PartialReply = () => ({ written: '', reasonsUnseen: false });
  private isOver = false;
  private isLookDue = false;
  private chars = 0;
  private pieces = 0;
  private largestPiece = 0;
  private reserved: number;
  /** The length at which the reply's size is next held against the reservation. */
  private checkAt: number;
  private growing: Promise<void> | undefined;
  private hangUp: AbortController | undefined;

  constructor(
    private readonly grant: Grant,
    private readonly grow: Grow,
    /** The model may be reasoning while its server sends nothing. */
    private readonly reasonsSilently: boolean,
  ) {
    this.reserved = grant.growsFrom ?? Number.POSITIVE_INFINITY;
    this.checkAt = this.reserved / 2;
  }

  get produced(): Produced {
    const { written, reasonsUnseen, counts } = this.soFar();
    const isPartlyHidden = reasonsUnseen || (this.reasonsSilently && !written);
    return { outputTokens: likelyTokens(written), isPartlyHidden, counts };
  }

  get arrival(): Arrival | undefined {
    if (this.largestPiece > BURST_CHARS) return 'burst';
    return this.pieces >= GRADUAL_PIECES ? 'gradual' : undefined;
  }

  call(model: Model, call: ModelCall): Promise<Reply> {
    call.onBegin = (soFar) => {
      this.soFar = soFar;
    };
    return this.grant.isCapped ? this.follow(model, call) : model(call);
  }

  private async follow(model: Model, call: ModelCall): Promise<Reply> {
    const hangUp = this.grant.growsFrom === undefined ? undefined : new AbortController();
    const forget = hangUp && onAbort(call.signal, () => hangUp.abort());
    this.hangUp = hangUp;
    try {
      return await model({ ...call, signal: hangUp?.signal ?? call.signal, onData: () => this.lookSoon() });
    } catch (error) {
      if (!this.hasOutgrown) throw error;
      const message = 'The reply outgrew what a cap had room for.';
      throw new ModelError({ kind: 'transient', message, billed: true, corrected: true });
    } finally {
      forget?.();
      this.isOver = true;
      this.measure();
      // A turn asks one question at a time.
      await this.growing;
    }
  }

  /** All that is read in one turn of the event loop has arrived together. */
  private lookSoon(): void {
    if (this.isLookDue) return;
    this.isLookDue = true;
    setImmediate(() => {
      this.isLookDue = false;
      if (this.isOver) return;
      this.measure();
      if (this.chars >= this.checkAt) this.growing ??= this.keepWithinReservation();
    });
  }

  private measure(): void {
    const piece = this.soFar().written.length - this.chars;
    this.chars += piece;
    this.pieces += Number(piece > 0);
    this.largestPiece = Math.max(this.largestPiece, piece);
  }

  private async keepWithinReservation(): Promise<void> {
    const { chars, produced } = this;
    const tokens = produced.outputTokens;
    this.reserved = await this.grow(2 * tokens);
    this.growing = undefined;
    // Halfway to the end of what is reserved, so that the answer comes before it is used up.
    this.checkAt = ((chars / tokens) * (tokens + this.reserved)) / 2;
    if (this.isOver || this.produced.outputTokens < this.reserved) return;
    this.hasOutgrown = true;
    this.hangUp?.abort();
  }
}

/** Calls `began` once the backend has shown that it has read the prompt. Its first events may come before that. */
export function tellingBeginning(model: Model, began: () => void): Model {
  return (call) => {
    let look: (() => PartialReply) | undefined;
    return model({
      ...call,
      onBegin(soFar) {
        look = soFar;
        call.onBegin?.(soFar);
      },
      onData() {
        call.onData?.();
        const { written, reasonsUnseen, counts } = look?.() ?? {};
        if (!written && !reasonsUnseen && !counts) return;
        look = undefined;
        began();
      },
    });
  };
}
