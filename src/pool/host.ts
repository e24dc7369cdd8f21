import { createRequire } from 'node:module';
import type { Duplex } from 'node:stream';
import { Link } from '../../workers/link.js';
import {
  type FromHost,
  type FromJob,
  type JobEnd,
  overMemory,
  type Recipe,
  type ToHost,
} from '../../workers/protocol.js';
import { oneLine } from '../contract/text.js';
import { baseEnvironment, networkEnvironment } from '../process/environment.js';
import type { ProcessExit, Processes, Supervised } from '../process/processes.js';

const MAX_RECIPES = 256;

/** A job, as the host that runs it sees it. */
export interface Tenant {
  readonly memoryMb: number;
  /** Whether its thread may be running a tool. */
  isInTool(): boolean;
  receive(message: FromJob): void;
  end(end: JobEnd): void;
}

/** The supervisor's end of one pool host. */
export class Host {
  readonly tenants = new Map<number, Tenant>();
  readonly gone: Promise<void>;
  /** It takes no more jobs, and is killed once its last has ended. */
  isDraining = false;
  private readonly process: Supervised;
  private readonly link: Link<FromHost, ToHost>;
  private readonly recipes = new Set<number>();

  constructor(
    processes: Processes,
    /** It serves one suspect. */
    readonly isSolitary: boolean,
    private readonly onEmpty: (host: Host) => void,
  ) {
    this.process = processes.start({
      command: process.execPath,
      // No V8 flag belongs here: it would put Node's code cache out of use, and add a tenth to the start-up.
      args: [createRequire(import.meta.url).resolve('#built/workers/host/main')],
      env: { ...baseEnvironment(), ...networkEnvironment(), UV_THREADPOOL_SIZE: '16' },
      channel: true,
    });
    this.process.unref();
    this.link = new Link(this.process.channel as Duplex, (message) => this.receive(message));
    this.gone = this.process.exited.then((exit) => this.died(exit));
  }

  send(message: ToHost): void {
    this.link.send(message);
  }

  teach(recipe: Recipe): void {
    if (this.recipes.has(recipe.id)) return;
    const forgetOthers = this.recipes.size >= MAX_RECIPES;
    if (forgetOthers) this.recipes.clear();
    this.recipes.add(recipe.id);
    this.send({ type: 'recipe', recipe, forgetOthers });
  }

  /** Ends a job here and now. Whatever its thread still says is dropped. */
  evict(job: number, end: JobEnd): void {
    const tenant = this.tenants.get(job);
    if (!tenant) return;
    this.tenants.delete(job);
    tenant.end(end);
    if (this.tenants.size > 0) return;
    if (this.isDraining || this.isSolitary) void this.kill();
    else this.onEmpty(this);
  }

  kill(): Promise<void> {
    this.isDraining = true;
    void this.process.stop(0);
    return this.gone;
  }

  private receive(message: FromHost): void {
    if (message.type === 'ended') this.evict(message.job, message.end);
    else if (message.type === 'stuck') {
      this.isDraining = true;
      if (this.tenants.size === 0) void this.kill();
    } else if (message.type === 'clogged') {
      if (!this.isSolitary) void this.kill();
    } else this.tenants.get(message.job)?.receive(message);
  }

  /** A lone suspect is the culprit, unless the host was killed from outside, which proves nothing about anyone. */
  private died({ code, signal, spawnError }: ProcessExit): void {
    this.isDraining = true;
    const errors = this.process.errorTail();
    const isOutOfMemory = /out of memory|invalid (array length|table size|size error)|Allocation failed/i.test(errors);
    const how = spawnError ?? signal ?? `exit code ${code}`;
    const suspects = [...this.tenants.values()].filter((tenant) => tenant.isInTool());
    const isProof = suspects.length === 1 && signal !== 'SIGKILL' && signal !== 'SIGTERM';
    for (const [job, tenant] of this.tenants) {
      const suspect = suspects.includes(tenant);
      const cause =
        suspect && isOutOfMemory
          ? overMemory(tenant.memoryMb)
          : `Its host process died (${how}${errors.trim() ? `: ${oneLine(errors.slice(-300), 300)}` : ''}); check its tools and the machine's free memory.`;
      this.evict(job, suspect && isProof ? { type: 'crashed', cause } : { type: 'lost', cause, suspect });
    }
  }
}
