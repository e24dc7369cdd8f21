import { availableParallelism } from 'node:os';
import { onAbort, sleep } from '../contract/abort.js';
import type { Processes } from '../process/processes.js';
import { type Activity, Host, type HostListener } from './host.js';
import { freeMemory } from './memory.js';
import {
  type Answer,
  type Assignment,
  type AssignmentEnd,
  type FromAssignment,
  type HostSetup,
  type LoopConfig,
  MB,
} from './protocol.js';

/** Another host costs as much to start as a hundred children cost to run, so one is added only for this many. */
const ASSIGNMENTS_PER_HOST = 48;
/** What a host is taken to need besides its threads. It is set aside for hosts that may not have grown to it yet. */
const HOST_BYTES = 128 * MB;
const IDLE_MS = 30_000;
const ADMISSION_MS = 100;
/** A host that does not confirm a stop in this time is itself stuck. */
const STOP_MS = 5000;

export interface AssignmentRequest {
  assignment: Assignment;
  config?: LoopConfig;
  /** A suspect runs in a host of its own, where a second crash names the culprit. */
  alone: boolean;
  signal: AbortSignal;
  activity(): Activity;
  receive(message: FromAssignment, answer: (answer: Answer) => void): void;
}

export interface PoolLimits {
  maxHosts: number;
  freeMemory(): number;
}

/** The pool hosts: about one per core, started on demand, and only as far as memory allows. */
export class Pool {
  private readonly hosts = new Set<Host>();
  private readonly idleTimers = new Map<Host, NodeJS.Timeout>();
  private setup: HostSetup | undefined;
  private onTrouble: HostListener['troubled'] | undefined;
  private assignments = 0;
  private waitingForMemory = 0;

  constructor(
    private readonly processes: Processes,
    private readonly limits: PoolLimits = { maxHosts: Math.ceil(availableParallelism() / 2), freeMemory },
  ) {}

  /** Comes before any assignment, but a host may be warming up already. */
  configure(setup: HostSetup, onTrouble: HostListener['troubled']): void {
    this.onTrouble = onTrouble;
    this.setup = setup;
    for (const host of this.hosts) host.send({ type: 'setup', setup });
  }

  holdups(): string[] {
    return this.waitingForMemory > 0 ? [`Memory is short: ${this.waitingForMemory} waiting for a host process`] : [];
  }

  warmUp(): void {
    if (this.hosts.size === 0) this.start(false);
  }

  /** Never rejects. */
  async run({ assignment, config, alone, signal, activity, receive }: AssignmentRequest): Promise<AssignmentEnd> {
    const { memoryMb } = assignment;
    const host = alone ? await this.hostForSuspect(memoryMb, signal) : this.sharedHost(memoryMb);
    if (!host || signal.aborted) return { type: 'stopped' };
    const id = ++this.assignments;
    const answer = (answer: Answer): void => host.send({ type: 'answer', answer, id });
    let timer: NodeJS.Timeout | undefined;
    const forget = onAbort(signal, () => {
      host.send({ type: 'stop', id });
      timer = setTimeout(() => void host.kill('it did not stop a child when it was told to'), STOP_MS);
    });
    const end = await new Promise<AssignmentEnd>((end) => {
      host.assignments.set(id, { memoryMb, activity, receive: (message) => receive(message, answer), end });
      if (config) host.sendConfigOnce(config);
      host.send({ ...assignment, id });
    });
    forget();
    clearTimeout(timer);
    return end;
  }

  async close(): Promise<void> {
    await Promise.all([...this.hosts].map((host) => host.kill()));
  }

  private sharedHost(memoryMb: number): Host {
    const open = [...this.hosts].filter((host) => !host.isDraining && !host.isForSuspect);
    const [best] = open.sort((a, b) => a.assignments.size - b.assignments.size);
    const isCrowded = best && best.assignments.size >= ASSIGNMENTS_PER_HOST && open.length < this.limits.maxHosts;
    return !best || (isCrowded && this.hasRoom(memoryMb)) ? this.start(false) : best;
  }

  /** One is always admitted, however short memory is. A suspect that waits may be waiting for this very one. */
  private async hostForSuspect(memoryMb: number, signal: AbortSignal): Promise<Host | undefined> {
    const isAtWork = ({ isForSuspect, assignments }: Host): boolean =>
      isForSuspect && ![...assignments.values()].some(({ activity }) => activity() === 'waiting for calls');
    this.waitingForMemory++;
    while (!signal.aborted && [...this.hosts].some(isAtWork) && !this.hasRoom(memoryMb)) {
      await sleep(ADMISSION_MS, signal);
    }
    this.waitingForMemory--;
    return signal.aborted ? undefined : this.start(true);
  }

  private hasRoom(memoryMb: number): boolean {
    return this.limits.freeMemory() > (this.hosts.size + 1) * HOST_BYTES + memoryMb * MB;
  }

  private start(isForSuspect: boolean): Host {
    const host = new Host(this.processes, isForSuspect, {
      emptied: () => this.idleTimers.get(host)?.refresh(),
      troubled: (message, fields) => this.onTrouble?.(message, fields),
    });
    if (this.setup) host.send({ type: 'setup', setup: this.setup });
    this.hosts.add(host);
    this.idleTimers.set(host, setTimeout(() => host.assignments.size === 0 && host.kill(), IDLE_MS).unref());
    void host.gone.then(() => {
      clearTimeout(this.idleTimers.get(host));
      this.idleTimers.delete(host);
      this.hosts.delete(host);
    });
    return host;
  }
}
