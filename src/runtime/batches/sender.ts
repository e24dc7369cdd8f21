import { type BatchError, mayPass } from '../../contract/batch.js';
import { hasOutcomes, isWanted, openBatches, settling, unsentByBackend, unsentRequests } from '../../store/batches.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import type { Trees } from '../tree/trees.js';
import { assemble } from './assembly.js';
import { Exchange, type ExchangeParts } from './exchange.js';
import { Reservations } from './reservations.js';

/** Requests go out once no child is at work and none has added one for a moment, or else after a minute with none. */
const QUIET_MS = 500;
const LINGER_MS = 60_000;
/** A batch is asked about less often as it ages. */
const POLL_SHARE_OF_AGE = 0.1;
const MAX_POLL_MS = 60_000;
const MAX_POLL_MS_IF_UNWANTED = 2000;

export interface SenderParts extends ExchangeParts {
  trees: Trees;
}

/** Decides when one run's requests go out, and when their batches are looked at. It rejects with a `BatchError` if the vendor fails. */
export class Sender {
  private readonly exchanges = new Map<Exchange, { nextLookAt: number; wasWanted: boolean }>();
  private readonly reservations: Reservations;
  /** For each backend that has refused a batch for its size. It then gets smaller ones, one at a time. */
  private readonly mostRequests = new Map<string, number>();

  constructor(
    private readonly run: RunState,
    private readonly parts: SenderParts,
  ) {
    const open = openBatches(parts.store.read, run.id);
    for (const batch of open) this.add(new Exchange(batch, parts));
    this.reservations = new Reservations(run, parts.trees, open);
  }

  async step(signal: AbortSignal): Promise<void> {
    await this.lookAtBatches(signal);
    const isCounting = hasOutcomes(this.parts.store.read, this.run.id);
    if (this.exchanges.size === 0 && !isCounting) this.release();
    if (this.run.record.status === 'killed') this.dropUnsent();
    else if (!isCounting && this.isDue) await this.sendUnsent(signal);
  }

  release(): void {
    this.reservations.release();
  }

  private get isDue(): boolean {
    const quietFor = this.parts.requests.quietFor(this.run);
    const isAtWork = ({ run, runner, kind, openBelow, status }: Child): boolean =>
      run === this.run &&
      runner !== undefined &&
      kind.callsModel &&
      openBelow === 0 &&
      (status.state === 'running' || !status.descriptor.after);
    return quietFor >= LINGER_MS || (quietFor >= QUIET_MS && !this.parts.trees.all.some(isAtWork));
  }

  private async lookAtBatches(signal: AbortSignal): Promise<void> {
    const { store, clock } = this.parts;
    for (const [exchange, last] of this.exchanges) {
      const { batch } = exchange;
      const wanted = this.run.record.status !== 'killed' && isWanted(store.read, batch.key);
      if (batch.state !== 'over' && (clock.monotonic() >= last.nextLookAt || wanted !== last.wasWanted)) {
        await exchange.look(wanted, signal);
        const wait = Math.min(
          (clock.now() - batch.sentAt) * POLL_SHARE_OF_AGE,
          wanted ? MAX_POLL_MS : MAX_POLL_MS_IF_UNWANTED,
        );
        Object.assign(last, { nextLookAt: clock.monotonic() + wait, wasWanted: wanted });
      }
      if (batch.state !== 'over') continue;
      this.exchanges.delete(exchange);
      if (!exchange.wasTooLarge) continue;
      // Beside other batches, it may only have found the account's queue full.
      const isAlone = !this.isOut(batch.backend);
      this.mostRequests.set(batch.backend, isAlone ? Math.ceil(batch.requests / 2) : batch.requests);
    }
  }

  private async sendUnsent(signal: AbortSignal): Promise<void> {
    const { run, parts, reservations } = this;
    const leavesCapped = this.exchanges.size > 0;
    if (leavesCapped && run.allowances.length > 0) return;
    for (const [backend, unsent] of unsentByBackend(parts.store.read, run.id)) {
      const mostRequests = this.mostRequests.get(backend);
      const assembly = { run: run.id, backend, unsent, mostRequests, leavesCapped, reservations };
      for (let hasMore = true; hasMore && !(mostRequests && this.isOut(backend)); ) {
        const { batch, isFull } = await assemble(parts, assembly, signal);
        if (!batch) break;
        await this.add(new Exchange(batch, parts)).send(signal);
        hasMore = isFull && batch.state === 'sent' && run.record.status !== 'killed';
      }
    }
  }

  private dropUnsent(): void {
    const { store } = this.parts;
    for (const [backend] of unsentByBackend(store.read, this.run.id))
      for (const { request } of unsentRequests(store.read, this.run.id, backend))
        store.write(settling(request.id, null, { unwanted: true }));
  }

  private isOut(backend: string): boolean {
    return [...this.exchanges.keys()].some(({ batch }) => batch.backend === backend);
  }

  private add(exchange: Exchange): Exchange {
    this.exchanges.set(exchange, { nextLookAt: 0, wasWanted: true });
    return exchange;
  }
}

/** Whether asking again later may do better. */
export const isPassing = ({ refusal }: BatchError): boolean => !refusal || mayPass(refusal.status);
