// Children whose threads spin until their time runs out.
import { createRuntime } from '../../dist/src/index.js';
import { promptOf } from '../workload.mjs';
import { finish, spec } from './script.mjs';

const runtime = await createRuntime(spec.config);
const deadlines = new Map();
const spun = new Set();
runtime.on('subagent/start', ({ id }) => deadlines.set(id, performance.now() + spec.timeout));
runtime.on('subagent/progress', ({ id, type }) => type === 'tool-call' && spun.add(id));

const tasks = Array.from({ length: spec.children }, (_, id) => ({
  prompt: promptOf('child', id),
  budget: { timeout: spec.timeout },
}));
const late = [];
for await (const { id, stopReason, diagnostic } of runtime.fanOut(tasks)) {
  late.push(performance.now() - deadlines.get(id));
  if (stopReason !== 'timeout' || !spun.has(id))
    throw new Error(`A child did not spin until its timeout: ${diagnostic}`);
}
await runtime.close();
finish({ children: late.length, lateMs: Math.max(...late) });
