// A pool thread. It serves one child at a time, and stays thin: every import here is paid for by every thread.
import { once } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import { type MessagePort, workerData } from 'node:worker_threads';
import type { ToolCall } from '../../src/contract/message.js';
import { overMemory, type ToolNames, type ToolScope } from '../../src/pool/protocol.js';
import { messageOf } from '../../src/util/errors.js';
import { runLoop } from './loop.js';
import { MemoryLimit } from './memory-limit.js';
import { Outbox } from './outbox.js';
import {
  CHECK_MEMORY,
  type FromThread,
  type Outcomes,
  type PoolTask,
  type ThreadSetup,
  type ToThread,
  type Work,
} from './protocol.js';
import { StopSignal, ThreadTools } from './tools.js';
import type { UserCode } from './user-code/index.js';

const setup: ThreadSetup = workerData;
const outbox = new Outbox();
const memory = new MemoryLimit(setup.memoryMb, () =>
  outbox.send({ type: 'crashed', cause: overMemory(setup.memoryMb) }),
);
let userCode: UserCode | undefined;

Object.defineProperty(globalThis, CHECK_MEMORY, {
  value(): number {
    memory.check();
    outbox.send({ type: 'alive' });
    const { total_physical_size, external_memory } = getHeapStatistics();
    return total_physical_size + external_memory;
  },
});

export default async function serveInTurn(tasks: PoolTask[]): Promise<FromThread[][]> {
  const outcomes: FromThread[][] = [];
  for (const task of tasks) outcomes.push(await serve(task));
  return outcomes;
}

/** The task goes on, and so keeps the thread, for as long as the thread is not fit for another child. */
async function serve({ work: first, port, env }: PoolTask): Promise<FromThread[]> {
  const stop = new StopSignal();
  outbox.port = port?.on('message', ({ type }: ToThread) => type === 'stop' && stop.abort());
  for (let work: ToThread = first; ; [work] = await once(port as MessagePort, 'message')) {
    if (work.type === 'stop') continue;
    const last = await perform(work, stop, env).then(
      (outcome): FromThread => ({ type: 'done', outcome }),
      (error): FromThread => ({ type: 'crashed', cause: messageOf(error) }),
    );
    const isFree = last.type === 'done' && setup.isReused && (!port || !userCode || (await userCode.leave()));
    outbox.add(last);
    if (isFree) return outbox.close();
    outbox.flush();
  }
}

async function perform(work: Work, stop: StopSignal, env: PoolTask['env']): Promise<Outcomes[Work['type']]> {
  if (work.type === 'describe') return (await loadUserCode(work.modules)).describe(work.modules);
  const { scope } = work;
  const toolNames = work.type === 'single-call' ? namesFor(work.call, work.scope) : work.toolNames;
  const calls = work.type === 'loop' ? work.position.pending : work.type === 'approval' ? work.calls : [work.call];
  if (scope && calls.some(({ name }) => toolNames.user.includes(name))) {
    Object.assign(process.env, scope.env);
    (await loadUserCode(scope.modules)).enter(env);
  }
  const tools = new ThreadTools(toolNames, scope, { outbox, stop, rules: setup.rules, userCode });
  if (work.type === 'single-call') return tools.run(work.call);
  return work.type === 'loop' ? runLoop(work.position, tools) : tools.wantingApproval(calls);
}

function namesFor({ name }: ToolCall, { modules }: ToolScope): ToolNames {
  const [files, user] = modules.length > 0 ? [[], [name]] : [[name], []];
  return { files, user, supervisor: [], endsTurn: [], reads: [], delegation: [] };
}

async function loadUserCode(modules: string[]): Promise<UserCode> {
  userCode ??= new (await import('./user-code/index.js')).UserCode(outbox, memory);
  await userCode.load(modules);
  return userCode;
}
