// Runs children of every kind in a process of its own, and prints what that process holds before and after.
import { getEventListeners } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRuntime } from '../../dist/src/index.js';

// Standard streams count as resources once anything has touched them.
const before = [process.stdin, process.stdout, process.stderr].map(() => 'PipeWrap');
const runtime = await createRuntime({ ...JSON.parse(process.argv[2]), concurrency: 8 });
const { signal } = new AbortController();
let children = 0;
runtime.on('subagent/end', () => children++);

async function round() {
  const prompts = ['plain', 'plain', 'tool', 'parent'];
  const tasks = Array.from({ length: 320 }, (_, index) => ({
    prompt: prompts[index % 4],
    delegate: index % 4 === 3,
    signal,
  }));
  for await (const _ of runtime.createRun({ signal }).fanOut(tasks));
  const lone = async (_, index) => {
    const { id, result } = await runtime.start('spawn', { prompt: 'plain', continuable: true, signal });
    if (index % 5 === 0) await runtime.kill(id);
    else await (await runtime.followup(id, 'again')).result;
    await result;
  };
  await Promise.all(Array.from({ length: 60 }, lone));
}

async function held() {
  await runtime.idle();
  for (let pass = 0; pass < 3; pass++) await sleep(10, globalThis.gc());
  return {
    heap: process.memoryUsage().heapUsed,
    listeners:
      getEventListeners(signal, 'abort').length +
      process.eventNames().flatMap((name) => process.listeners(name)).length,
    resources: process.getActiveResourcesInfo(),
    files: readdirSync('/proc/self/fd').length,
    threads: readdirSync('/proc/self/task').length,
    processes: readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').length - 1,
  };
}

for (let warming = 0; warming < 3; warming++) await round();
const warm = await held();
for (children = 0; children < 10_000; ) await round();
const after = await held();
await runtime.close();
console.log(JSON.stringify({ before, warm, after, closed: await held(), children }));
