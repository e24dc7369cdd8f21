// Offshoot as a library. `spec.config` has only the model, the tool, the concurrency and what a scenario adds.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { check, promptOf, ROW_SCHEMA } from '../workload.mjs';
import { finish, spec } from './script.mjs';

const { createRuntime } = await import(spec.library);
const profiler = spec.profile && (await import('../harness/profiler.mjs')).profileHosts();
const runtime = await createRuntime(spec.config);
const checkResult = (id, { stopReason, output, structured, diagnostic }) =>
  check(id, stopReason === 'completed' && (structured ?? output), diagnostic);

function* tasks() {
  const row = spec.isRows && { outputSchema: ROW_SCHEMA, toolFilter: { allow: [] } };
  for (let id = 0; id < spec.children; id++)
    yield { prompt: promptOf(row ? 'row' : 'child', id, spec.promptBytes), ...row };
}

async function fanOut() {
  const seen = new Set();
  for await (const result of runtime.fanOut(tasks())) {
    checkResult(result.index, result);
    seen.add(result.index);
  }
  return seen.size;
}

async function tree() {
  const prompt = promptOf('parent', 0);
  if (spec.historyBytes) {
    const root = await runtime.startContinuable('spawn', {
      prompt: `${promptOf('seed', 0)} `.padEnd(spec.historyBytes, 'so far '),
    });
    checkResult(0, await root.result);
    checkResult(0, await (await runtime.followup(root.id, prompt)).result);
  } else checkResult(0, await (await runtime.start('spawn', { prompt })).result);
  return 1;
}

const stalls = spec.watchStalls ? monitorEventLoopDelay({ resolution: 1 }) : undefined;
stalls?.enable();
const started = performance.now();
const checked = await (spec.widths ? tree() : fanOut());
const workMs = performance.now() - started;
stalls?.disable();
await profiler?.save();
await runtime.close();
finish({
  checked,
  workMs,
  ...(stalls && { longestStallMs: stalls.max / 1e6, p99StallMs: stalls.percentile(99) / 1e6 }),
});
