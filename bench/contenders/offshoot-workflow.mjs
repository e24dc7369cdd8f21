// The work of offshoot.mjs, as a script's agents. The model counts its requests, so a replay that made one would fail.
import { createRuntime } from '../../dist/src/index.js';
import { check, promptOf } from '../workload.mjs';
import { finish, spec } from './script.mjs';

const config = { ...spec.config, runBudget: { children: spec.children } };
const prompts = Array.from({ length: spec.children }, (_, id) => promptOf('child', id, spec.promptBytes));
const scriptThat = (ends) => `export const meta = { name: 'bench', description: 'One agent for each prompt' };
  const answers = await pipeline(args, (prompt) => agent(prompt));
  ${ends}`;

/** Each on a runtime of its own, which has nothing in memory. */
async function timed(work) {
  const started = performance.now();
  const runtime = await createRuntime(config);
  const result = await work(runtime);
  await runtime.close();
  return { ...result, ms: performance.now() - started };
}

const run = (ends, name) =>
  timed(async (runtime) => (await runtime.workflow(scriptThat(ends), { args: prompts, name })).result);

function checked({ value, diagnostic }) {
  for (const id of prompts.keys()) check(id, value?.[id], diagnostic);
  return value.length;
}

if (spec.replays) {
  const first = await run('throw answers.filter(Boolean).length', 'bench');
  const resumed = await timed(async (runtime) => {
    for await (const result of runtime.resume(first.run, { retry: ['error'] })) return result;
  });
  if (resumed.attempts?.length !== 2 || !resumed.diagnostic.includes(`: ${spec.children} (in: throw`))
    throw new Error(`The resume did not get to the script's end: ${resumed.diagnostic}`);
  const reused = await run('return answers', 'bench');
  finish({ checked: checked(reused), resumeMs: resumed.ms, reuseMs: reused.ms });
} else finish({ checked: checked(await run('return answers')) });
