import { availableParallelism } from 'node:os';
import type { Processes } from '../process/processes.js';
import { onAbort } from '../util/abort.js';
import { type Activity, Host, type HostListener } from './host.js';
import { FILES_FOR_MODELS, freeMemory, spareFiles } from './limits.js';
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
/** Below this, no more children are let in. */
const LOW_MEMORY_BYTES = 128 * MB;
const FILES_PER_HOST = 8;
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
  /** For speed. More are started where one cannot open enough connections. */
  maxHosts: number;
  spareFiles: number;
  freeMemory(): number;
}

/** The pool hosts: about one for two cores, started on demand, and only as far as memory allows. */
export class Pool {
  private readonly hosts = new Set<Host>();
  private readonly idleTimers = new Map<Host, NodeJS.Timeout>();
  private setup: HostSetup | undefined;
  private onTrouble: HostListener['troubled'] | undefined;
  private assignments = 0;
  /** Those that no host has room for, oldest first. Each says whether it has now been placed. */
  private readonly waiting = new Set<() => boolean>();
  private admission: NodeJS.Timeout | undefined;

  constructor(
    readonly processes: Processes,
    private readonly limits: PoolLimits = {
      maxHosts: Math.ceil(availableParallelism() / 2),
      spareFiles: spareFiles(),
      freeMemory,
    },
  ) {}

  /** Comes before any assignment, but a host may be warming up already. */
  configure(setup: HostSetup, onTrouble: HostListener['troubled']): void {
    this.onTrouble = onTrouble;
    this.setup = setup;
    for (const host of this.hosts) host.send({ type: 'setup', setup });
  }

  holdups(): string[] {
    const limit = [...this.hosts].find((host) => host.threadsLimitedBy)?.threadsLimitedBy;
    const shortOf = this.mayOpenHost ? 'Memory is short' : 'File descriptors are short (raise ulimit -n)';
    return [
      ...(this.waiting.size > 0 ? [`${shortOf}: ${this.waiting.size} waiting for a host process`] : []),
      ...(limit ? [`Short of ${limit}: children wait for a thread`] : []),
    ];
  }

  warmUp(): void {
    if (this.hosts.size === 0) this.start(false);
  }

  /** Never rejects. */
  run(request: AssignmentRequest): Promise<AssignmentEnd> {
    const { alone, assignment, signal } = request;
    return new Promise((resolve) => {
      const place = (): boolean => {
        const host =
          !signal.aborted && (alone ? this.hostForSuspect(assignment.memoryMb) : this.sharedHost(assignment.memoryMb));
        if (host !== undefined) resolve(host ? this.runOn(host, request) : { type: 'stopped' });
        return host !== undefined;
      };
      if (place()) return;
      this.waiting.add(place);
      this.admission ??= setInterval(() => this.admit(), ADMISSION_MS);
    });
  }

  /** A host does not keep this process alive, and neither would `AbortSignal.timeout`. The timer here does. */
  async runForNoChild(assignment: Assignment, timeoutMs: number): Promise<AssignmentEnd> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), timeoutMs);
    const end = await this.run({
      assignment,
      alone: false,
      signal: late.signal,
      activity: () => 'in a tool',
      receive() {},
    });
    clearTimeout(timer);
    return end;
  }

  private admit(): void {
    for (const place of this.waiting) if (place()) this.waiting.delete(place);
    if (this.waiting.size > 0) return;
    clearInterval(this.admission);
    this.admission = undefined;
  }

  private async runOn(
    host: Host,
    { assignment, config, signal, activity, receive }: AssignmentRequest,
  ): Promise<AssignmentEnd> {
    const { memoryMb } = assignment;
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
      host.assign(id, assignment);
    });
    forget();
    clearTimeout(timer);
    return end;
  }

  async close(): Promise<void> {
    await Promise.all([...this.hosts].map((host) => host.kill()));
  }

  /** A child is always admitted while no other is at work, however short memory is. Those that wait may wait for it. */
  private sharedHost(memoryMb: number): Host | undefined {
    const open = [...this.hosts].filter((host) => !host.isDraining && !host.isForSuspect);
    if (open.length === 0) return this.start(false);
    if (this.limits.freeMemory() < LOW_MEMORY_BYTES && open.some((host) => host.hasAtWork(1))) return undefined;
    // Each child at work has a connection.
    const connections = Math.max(1, this.limits.spareFiles * FILES_FOR_MODELS);
    const [best] = open
      .filter((host) => !host.hasAtWork(connections))
      .sort((a, b) => a.assignments.size - b.assignments.size);
    const wantsAnother = !best || (best.assignments.size >= ASSIGNMENTS_PER_HOST && open.length < this.limits.maxHosts);
    return wantsAnother && this.mayOpenHost && this.hasRoom(memoryMb) ? this.start(false) : best;
  }

  private hostForSuspect(memoryMb: number): Host | undefined {
    const isAnotherAtWork = [...this.hosts].some((host) => host.isForSuspect && host.hasAtWork(1));
    return isAnotherAtWork && !this.hasRoom(memoryMb) ? undefined : this.start(true);
  }

  /** The supervisor keeps a few files open for each host. */
  private get mayOpenHost(): boolean {
    return (this.hosts.size + 1) * FILES_PER_HOST < this.limits.spareFiles / 2;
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
