import { availableParallelism } from 'node:os';
import {
  type FromJob,
  type HostSetup,
  type JobEnd,
  type JobOrder,
  MB,
  type Recipe,
  type ToJob,
} from '../../workers/protocol.js';
import { onAbort, sleep } from '../contract/abort.js';
import type { Processes } from '../process/processes.js';
import { Host } from './host.js';
import { freeMemory } from './memory.js';

/** Another host costs as much to start as a hundred children cost to run, so one is added only for this many jobs. */
const JOBS_PER_HOST = 48;
/** What a host is taken to need besides its threads. It is set aside for hosts that may not have grown to it yet. */
const HOST_BYTES = 128 * MB;
const IDLE_MS = 30_000;
const ADMISSION_MS = 100;
/** A host that does not confirm a stop in this time is itself stuck. */
const STOP_MS = 5000;

export interface JobRequest {
  order: JobOrder;
  recipe?: Recipe;
  memoryMb: number;
  /** A suspect runs in a host of its own, where a second crash names the culprit. */
  alone: boolean;
  signal: AbortSignal;
  isInTool(): boolean;
  receive(message: FromJob, answer: (message: ToJob) => void): void;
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
  private jobs = 0;
  private waitingForMemory = 0;

  constructor(
    private readonly processes: Processes,
    private readonly limits: PoolLimits = { maxHosts: availableParallelism(), freeMemory },
  ) {}

  /** Comes before any job, but a host may be warming up already. */
  configure(setup: HostSetup): void {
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
  async run(request: JobRequest): Promise<JobEnd> {
    const { order, recipe, memoryMb, signal, isInTool } = request;
    const host = request.alone ? await this.solitary(memoryMb, signal) : this.shared(memoryMb);
    if (!host || signal.aborted) return { type: 'stopped' };
    const job = ++this.jobs;
    const answer = (message: ToJob): void => host.send({ ...message, job });
    let timer: NodeJS.Timeout | undefined;
    const forget = onAbort(signal, () => {
      answer({ type: 'stop' });
      timer = setTimeout(() => void host.kill(), STOP_MS);
    });
    const end = await new Promise<JobEnd>((end) => {
      host.tenants.set(job, { memoryMb, isInTool, receive: (message) => request.receive(message, answer), end });
      if (recipe) host.teach(recipe);
      host.send({ ...order, job });
    });
    forget();
    clearTimeout(timer);
    return end;
  }

  async close(): Promise<void> {
    await Promise.all([...this.hosts].map((host) => host.kill()));
  }

  private shared(memoryMb: number): Host {
    const open = [...this.hosts].filter((host) => !host.isDraining && !host.isSolitary);
    const [best] = open.sort((a, b) => a.tenants.size - b.tenants.size);
    const isCrowded = best && best.tenants.size >= JOBS_PER_HOST && open.length < this.limits.maxHosts;
    return !best || (isCrowded && this.hasRoom(memoryMb)) ? this.start(false) : best;
  }

  /** One is always admitted, so that suspects get through however short memory is. */
  private async solitary(memoryMb: number, signal: AbortSignal): Promise<Host | undefined> {
    this.waitingForMemory++;
    while (!signal.aborted && [...this.hosts].some((host) => host.isSolitary) && !this.hasRoom(memoryMb)) {
      await sleep(ADMISSION_MS, signal);
    }
    this.waitingForMemory--;
    return signal.aborted ? undefined : this.start(true);
  }

  private hasRoom(memoryMb: number): boolean {
    return this.limits.freeMemory() > (this.hosts.size + 1) * HOST_BYTES + memoryMb * MB;
  }

  private start(isSolitary: boolean): Host {
    const host = new Host(this.processes, isSolitary, () => this.idleTimers.get(host)?.refresh());
    if (this.setup) host.send({ type: 'setup', setup: this.setup });
    this.hosts.add(host);
    this.idleTimers.set(host, setTimeout(() => host.tenants.size === 0 && host.kill(), IDLE_MS).unref());
    void host.gone.then(() => {
      clearTimeout(this.idleTimers.get(host));
      this.idleTimers.delete(host);
      this.hosts.delete(host);
    });
    return host;
  }
}
