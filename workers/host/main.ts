// A pool host: the process between the supervisor and the threads. It does their waiting, and dies in their place.
import { Socket } from 'node:net';
import { Conversation } from '../../src/contract/conversation.js';
import type { Message } from '../../src/contract/message.js';
import { directConnections } from '../../src/models/connections.js';
import { Link } from '../../src/pool/link.js';
import {
  type Assignment,
  type AssignmentEnd,
  type FromHost,
  type HostSetup,
  overMemory,
  type ToHost,
} from '../../src/pool/protocol.js';
import { messageOf } from '../../src/util/errors.js';
import { CROWD, collectSooner } from '../../src/util/heap-growth.js';
import { createRedactor, type Redactor } from '../../src/util/text.js';
import { HostAssignment, type Send } from './assignment.js';
import { prepareModel } from './steps/prepared-model.js';
import { FileCallWatch } from './threads/file-call-watch.js';
import { MemoryWatch } from './threads/memory-watch.js';
import { ThreadPool } from './threads/pool.js';
import { HostTurn, type PreparedConfig } from './turn.js';

const WATCH_INTERVAL_MS = 50;

const channel = new Socket({ fd: 3 });
const link = new Link<ToHost, FromHost>(channel, receive, (): number => assignments.size);
const assignments = new Map<number, HostAssignment>();
const configs = new Map<number, PreparedConfig>();
const inheritances = new Map<number, Message[]>();
/** By memory limit. */
const pools = new Map<number, ThreadPool>();
let setup: HostSetup;
let redact: Redactor;

// An orderly exit would wait for threads, and one may be stuck for ever.
channel.on('error', () => {}).on('close', () => process.kill(process.pid, 'SIGKILL'));

// After any messages that are waiting, so that a thread which they need starts meanwhile.
setImmediate(directConnections);

const memory = new MemoryWatch();
const fileCalls = new FileCallWatch(() => link.send({ type: 'file-calls-blocked' }));
setInterval(() => assignments.size > 0 && watch(), WATCH_INTERVAL_MS);

/** Looks for the faults that a thread cannot report itself. */
function watch(): void {
  fileCalls.look();
  const threadCount = [...pools.values()].reduce((sum, pool) => sum + pool.threadCount, 0);
  const suspects = memory.look([...assignments.values()], threadCount);
  for (const suspect of suspects) {
    const cause = overMemory(suspect.thread.memoryMb);
    // Of several, each goes on in a host of its own.
    suspect.fail(
      suspects.length === 1
        ? { type: 'crashed', cause }
        : { type: 'lost', cause, suspect: true, alike: suspects.length },
    );
  }
}

function receive(message: ToHost): void {
  switch (message.type) {
    case 'setup':
      ({ setup } = message);
      redact = createRedactor(setup.secrets);
      break;
    case 'config':
      if (message.forgetOthers) configs.clear();
      configs.set(message.config.id, { ...message.config, prepared: prepareModel(message.config) });
      break;
    case 'inherited':
      inheritances.set(message.id, message.messages);
      if (message.forget) inheritances.delete(message.forget);
      break;
    case 'turn':
    case 'describe':
    case 'single-call':
      begin(message.id, message);
      break;
    default:
      assignments.get(message.id)?.receive(message);
  }
}

const send: Send = (message, sent) => {
  if (message.type === 'ended') assignments.delete(message.id);
  link.send(message, sent);
};

function begin(id: number, given: Assignment): void {
  const { memoryMb } = given;
  const pool =
    pools.get(memoryMb) ??
    new ThreadPool(
      setup,
      memoryMb,
      (message) => link.send(message),
      () => assignments.size,
    );
  pools.set(memoryMb, pool);
  const assignment = new HostAssignment(id, pool, send);
  if (assignments.set(id, assignment).size === CROWD) collectSooner();
  carryOut(given, assignment).then(
    (end) => assignment.end(end),
    (error) => assignment.signal.aborted || assignment.fail({ type: 'crashed', cause: messageOf(error) }),
  );
}

async function carryOut(given: Assignment, assignment: HostAssignment): Promise<AssignmentEnd> {
  if (given.type === 'describe') {
    return { type: 'described', tools: await assignment.thread.run({ type: 'describe', modules: given.modules }) };
  }
  if (given.type === 'single-call') return { type: 'called', output: await assignment.thread.run(given) };
  const config = configs.get(given.config) as PreparedConfig;
  const inherited = (given.inherited && inheritances.get(given.inherited)) || [];
  const conversation = new Conversation({
    ...given.conversation,
    messages: [...inherited, ...given.conversation.messages],
  });
  return new HostTurn(assignment, config, given.scope, conversation, redact).run();
}
