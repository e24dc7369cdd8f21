// A pool thread. It serves one child at a time, and stays thin: every import here is paid for by every thread.
import { existsSync, realpathSync } from 'node:fs';
import { MessageChannel, parentPort, threadId, workerData } from 'node:worker_threads';
import { messageOf } from '../../src/contract/errors.js';
import type { FromThread, Hello, JobEnd, ThreadTask, ToThread } from '../protocol.js';
import { ThreadAgent } from './agent.js';
import type { Guard } from './guard.js';
import { runLoop } from './loop.js';
import { describeTool, loadTools } from './user-tools.js';

const { port1: port, port2: hostPort } = new MessageChannel();
const post = (message: FromThread): void => port.postMessage(message);
let agent: ThreadAgent | undefined;
let guard: Guard | undefined;

port.on('message', (message: ToThread) => agent?.receive(message));
const procFolder = existsSync('/proc/thread-self') ? realpathSync('/proc/thread-self') : undefined;
parentPort?.postMessage({ port: hostPort, threadId, procFolder } satisfies Hello, [hostPort]);

export default async function serve(task: ThreadTask): Promise<void> {
  post({ type: 'begin', job: task.job });
  const end = await work(task).catch((error): JobEnd => ({ type: 'crashed', cause: messageOf(error) }));
  agent = undefined;
  const clean = workerData.reuse && end.type !== 'crashed' && ((await guard?.release()) ?? true);
  post({ type: 'done', end, clean });
  // Returning would offer this thread to the next child, so one that is not clean stays busy until the host ends it.
  if (!clean) await new Promise(() => {});
}

async function work(task: ThreadTask): Promise<JobEnd> {
  const modules = task.type === 'run' ? task.toolbox.modules : task.modules;
  if (modules.length > 0) guard ??= new (await import('./guard.js')).Guard(post);
  if (task.type === 'describe') return { type: 'described', tools: (await loadTools(modules)).map(describeTool) };

  if (guard) Object.assign(process.env, task.assignment.env);
  agent = new ThreadAgent(task.assignment, task.toolbox, {
    post,
    rules: workerData.rules,
    tools: await loadTools(modules),
    guard,
  });
  return { type: await Promise.race([runLoop(agent, task.pending), agent.stopped]) };
}
