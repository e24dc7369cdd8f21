import { createRequire } from 'node:module';
import type { Duplex } from 'node:stream';
import type { Message } from '../contract/message.js';
import { baseEnvironment, networkEnvironment } from '../process/environment.js';
import type { Processes } from '../process/processes.js';
import type { ProcessExit } from '../process/spawn.js';
import type { Supervised } from '../process/supervised.js';
import { oneLine } from '../util/text.js';
import { Link } from './link.js';
import {
  type Assignment,
  type AssignmentEnd,
  type FromAssignment,
  type FromHost,
  type LoopConfig,
  overMemory,
  type ToHost,
} from './protocol.js';

const MAX_CONFIGS = 256;
const MAX_INHERITANCES = 4;

export type Activity = 'in a tool' | 'calling its model' | 'waiting for calls';

/** An assignment that a host has not ended yet. */
export interface OpenAssignment {
  readonly memoryMb: number;
  activity(): Activity;
  receive(message: FromAssignment): void;
  end(end: AssignmentEnd): void;
}

export interface HostListener {
  /** Its last assignment has ended. */
  emptied(): void;
  /** Something has gone wrong with the host that an operator should know of. */
  troubled(message: string, fields: object): void;
}

/** The supervisor's end of one pool host. */
export class Host {
  readonly assignments = new Map<number, OpenAssignment>();
  readonly gone: Promise<void>;
  /** It takes no more assignments, and is killed once its last has ended. */
  isDraining = false;
  threadsLimitedBy: string | undefined;
  private wasKilled = false;
  private readonly process: Supervised;
  private readonly link: Link<FromHost, ToHost>;
  private readonly configs = new Set<number>();
  /** What recent forks inherit, which the host has been sent. */
  private readonly inheritances: { id: number; messages: Message[] }[] = [];

  constructor(
    processes: Processes,
    /** It runs one child that may have crashed another host. */
    readonly isForSuspect: boolean,
    private readonly listener: HostListener,
  ) {
    this.process = processes.start({
      command: process.execPath,
      // No V8 flag belongs here: it would put Node's code cache out of use, and add a tenth to the start-up.
      args: [createRequire(import.meta.url).resolve('#built/workers/host/main')],
      env: { ...baseEnvironment(), ...networkEnvironment(), UV_THREADPOOL_SIZE: '16' },
      channel: true,
    });
    this.process.unref();
    this.link = new Link(
      this.process.channel as Duplex,
      (message) => this.receive(message),
      () => this.assignments.size,
    );
    this.gone = this.process.exited.then((exit) => this.died(exit));
  }

  send(message: ToHost): void {
    this.link.send(message);
  }

  /** Sends what forks have in common only once. */
  assign(id: number, assignment: Assignment): void {
    if (assignment.type !== 'turn' || assignment.conversation.inherited === 0) {
      this.send({ id, ...assignment });
      return;
    }
    const { conversation } = assignment;
    const messages = conversation.messages.slice(0, conversation.inherited);
    const isSame = (other: Message[]): boolean =>
      other.length === messages.length && other.every((message, at) => message === messages[at]);
    const known = this.inheritances.find((each) => isSame(each.messages));
    if (!known) {
      const forget =
        this.inheritances.push({ id, messages }) > MAX_INHERITANCES ? this.inheritances.shift()?.id : undefined;
      this.send({ type: 'inherited', id, messages, forget });
    }
    const own = { ...conversation, messages: conversation.messages.slice(messages.length) };
    this.send({ ...assignment, id, conversation: own, inherited: known?.id ?? id });
  }

  /** Whether at least this many of its children are doing more than wait for their calls. */
  hasAtWork(count: number): boolean {
    if (this.assignments.size < count) return false;
    let found = 0;
    for (const { activity } of this.assignments.values())
      if (activity() !== 'waiting for calls' && ++found >= count) return true;
    return false;
  }

  sendConfigOnce(config: LoopConfig): void {
    if (this.configs.has(config.id)) return;
    const forgetOthers = this.configs.size >= MAX_CONFIGS;
    if (forgetOthers) this.configs.clear();
    this.configs.add(config.id);
    this.send({ type: 'config', config, forgetOthers });
  }

  /** `why` is for a host that has done something wrong. */
  kill(why?: string): Promise<void> {
    if (why && !this.wasKilled) this.troubled(`A pool host is being killed: ${why}`);
    this.isDraining = this.wasKilled = true;
    void this.process.stop(0);
    return this.gone;
  }

  private receive(message: FromHost): void {
    if (message.type === 'ended') this.end(message.id, message.end);
    else if (message.type === 'threads-limited') this.threadsLimitedBy = message.by;
    else if (message.type === 'thread-stuck') {
      this.troubled('A thread would not end, so its pool host takes no more children');
      this.isDraining = true;
      if (this.assignments.size === 0) void this.kill();
    } else if (message.type === 'file-calls-blocked') {
      if (!this.isForSuspect) void this.kill("a tool has blocked its threads' file calls");
    } else this.assignments.get(message.id)?.receive(message);
  }

  /** Whatever the host still says of this assignment is dropped. */
  private end(id: number, end: AssignmentEnd): void {
    const assignment = this.assignments.get(id);
    if (!assignment) return;
    this.assignments.delete(id);
    assignment.end(end);
    if (this.assignments.size > 0) return;
    if (this.isDraining || this.isForSuspect) void this.kill();
    else this.listener.emptied();
  }

  /** A lone suspect is the culprit, unless the host was killed from outside, which proves nothing about anyone. */
  private died({ code, signal, spawnError }: ProcessExit): void {
    this.isDraining = true;
    const errors = this.process.errorTail().trim();
    const isOutOfMemory = /out of memory|invalid (array length|table size|size error)|Allocation failed/i.test(errors);
    const how = `${spawnError ?? signal ?? `exit code ${code}`}${errors && `: ${oneLine(errors.slice(-300), 300)}`}`;
    if (!this.wasKilled) this.troubled(`A pool host died (${how})`);

    const suspects = new Set([...this.assignments.values()].filter(({ activity }) => activity() === 'in a tool'));
    const isProof = suspects.size === 1 && signal !== 'SIGKILL' && signal !== 'SIGTERM';
    const others = this.assignments.size - suspects.size;
    for (const [id, assignment] of this.assignments) {
      const suspect = suspects.has(assignment);
      const alike = suspect ? suspects.size : others;
      const cause =
        suspect && isOutOfMemory
          ? overMemory(assignment.memoryMb)
          : `Its host process died (${how}); check its tools and the machine's free memory.`;
      this.end(id, suspect && isProof ? { type: 'crashed', cause } : { type: 'lost', cause, suspect, alike });
    }
  }

  private troubled(message: string): void {
    this.listener.troubled(message, { host: this.process.pid, children: this.assignments.size });
  }
}
