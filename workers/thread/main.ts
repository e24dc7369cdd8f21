// A pool thread. It serves one child at a time, and stays thin: every import here is paid for by every thread.
import { existsSync, realpathSync } from 'node:fs';
import { type MessagePort, threadId, workerData } from 'node:worker_threads';
import { messageOf } from '../../src/contract/errors.js';
import type { FromThread, JobEnd, ThreadTask, ToThread } from '../protocol.js';
import { ThreadAgent } from './agent.js';
import type { Guard } from './guard.js';
import { runLoop } from './loop.js';
import { describeTool, loadTools } from './user-tools.js';

let port: MessagePort;
let agent: ThreadAgent | undefined;
let guard: Guard | undefined;

const post = (...messages: FromThread[]): void => port.postMessage(messages);

/** It never returns: the host ends a thread that it has no more use for. */
export default function serve(given: MessagePort): Promise<never> {
  port = given.on('message', (message: ToThread) => {
    if (message.type === 'run' || message.type === 'describe') void take(message);
    else agent?.receive(message);
  });
  const procFolder = existsSync('/proc/thread-self') ? realpathSync('/proc/thread-self') : undefined;
  post({ type: 'ready', threadId, procFolder });
  return new Promise(() => {});
}

async function take(task: ThreadTask): Promise<void> {
  let end: JobEnd;
  try {
    end = await work(task);
  } catch (error) {
    end = { type: 'crashed', cause: messageOf(error) };
  }
  const unsent = agent?.unsent ?? [];
  agent = undefined;
  const clean = end.type !== 'crashed' && (!guard || (await guard.release()));
  post(...unsent, { type: 'done', end, clean });
}

async function work(task: ThreadTask): Promise<JobEnd> {
  // A child that left nothing to clear up was never told that its last step had been its last.
  agent = undefined;
  const modules = task.type === 'run' ? task.toolbox.modules : task.modules;
  if (modules.length > 0) guard ??= new (await import('./guard.js')).Guard(post);
  if (task.type === 'describe') return { type: 'described', tools: (await loadTools(modules)).map(describeTool) };

  guard?.reset();
  if (guard) Object.assign(process.env, task.assignment.env);
  const tools = await loadTools(modules);
  agent = new ThreadAgent(task.assignment, task.toolbox, { post, rules: workerData, tools, guard });
  return { type: await Promise.race([runLoop(agent, task.pending), agent.stopped]) };
}
