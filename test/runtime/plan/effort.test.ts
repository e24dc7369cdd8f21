import { expect, test } from 'vitest';
import { scene } from '../../frontends/cli/support.js';
import { call, openRuntime, provider, setUp, temporaryFolder } from '../../support/runtime.js';

const agent = (effort: string) => `---\nname: thinker\neffort: ${effort}\n---\nThink.`;
const effortsOf = (requests) => requests.map(({ body }) => body.reasoning_effort);

test.each([
  ['the task', { effort: 'none', agent: 'thinker', provider: 'deep' }, 'medium', 'none'],
  ['its agent', { agent: 'thinker', provider: 'deep' }, 'medium', 'low'],
  ['the flag', { provider: 'deep' }, 'medium', 'medium'],
  ['its provider', { provider: 'deep' }, undefined, 'high'],
  ['its model', {}, undefined, 'xhigh'],
])('the effort of %s wins over those after it', async (_, task, flag, expected) => {
  const { runtime, model } = await setUp(() => 'Done.', {
    model: { effort: 'xhigh' },
    providers: { deep: { type: 'spawn', effort: 'high' } },
    agents: [temporaryFolder({ 'thinker.md': agent('low') })],
    effort: flag,
  });
  expect(runtime.plan({ prompt: 'x', ...task }).effort).toBe(expected);
  await (await runtime.start(task.provider, { prompt: 'x', ...task })).result;
  expect(effortsOf(model.requests)).toEqual([expected]);
});

test.each([
  ["a fork has its parent's effort", { provider: 'fork', inherit: 'steps' }, 'low'],
  ["a child on its parent's model has its parent's effort", {}, 'low'],
  ["a child with a model of its own does not have its parent's effort", { model: 'default' }, 'medium'],
  ['the subagent tool sets an effort', { effort: 'high' }, 'high'],
])('%s', async (_, args, expected) => {
  const { run, model } = await setUp(
    ({ prompt, results }) =>
      prompt === 'lead' && results.length === 0
        ? call('subagent', { description: 'd', prompt: 'help', ...args })
        : 'Done.',
    { delegate: true, effort: 'medium' },
  );
  await run({ prompt: 'lead', effort: 'low' });
  expect(effortsOf(model.requests)).toEqual(['low', expected, 'low']);
});

test("a continuable child keeps its effort after its model's has changed", async () => {
  const { runtime, model, config } = await setUp(() => 'Done.', { model: { effort: 'low' } });
  const { id } = await (await runtime.startContinuable('spawn', { prompt: 'x' })).result;
  await runtime.suspend();
  const later = await openRuntime({ ...config, models: { default: { ...config.models.default, effort: 'high' } } });
  await (await later.followup(id, 'More.')).result;
  expect(effortsOf(model.requests)).toEqual(['low', 'low']);
});

test("a provider of the user's own is told the effort, and so is its fallback", async () => {
  const { runtime, model } = await setUp(() => 'Done.', {
    providers: { first: { type: 'codex', command: '/nowhere/codex', fallback: ['spawn'] } },
  });
  const seen: unknown[] = [];
  const start = async ({ descriptor }) => void seen.push(descriptor.profile.effort);
  runtime.registerProvider(provider('own', start, { plan: ({ effort }) => seen.push(effort) && {} }));
  for (const name of ['own', 'first']) await (await runtime.start(name, { prompt: 'x', effort: 'high' })).result;
  expect([...seen, ...effortsOf(model.requests)]).toEqual(['high', 'high', 'high']);
});

test('--effort is shown by --dry-run, and kept for a retry', async () => {
  let isDown = true;
  const files = { 'tasks.csv': 'prompt,Effort,export\na,X-High,1\nb,,2\n' };
  const { run, flags, model } = await scene(files, () => (isDown ? { status: 400, error: 'No.' } : 'Done.'));
  const command = ['run', 'tasks.csv', '--effort', 'LOW', '-j', '1', ...flags];
  expect((await run([...command, '--dry-run'])).stdout).toMatch(/\na .* effort xhigh .*\nb .* effort low /);
  await run(command);
  isDown = false;
  expect((await run(['resume', '--retry', 'error'])).status).toBe(0);
  expect(effortsOf(model.requests)).toEqual(['xhigh', 'low', 'xhigh', 'low']);
});

test('--effort wins over the agent that --agent names, as --model does', async () => {
  const { run, flags } = await scene({ '.claude/agents/thinker.md': agent('High') });
  const planned = async (...more: string[]) =>
    (await run(['run', '-p', 'x', '--agent', 'thinker', '--dry-run', '--json', ...flags, ...more])).json[0].effort;
  expect([await planned(), await planned('--effort', 'low')]).toEqual(['high', 'low']);
});

test('an effort that is no level is refused with its place, but does not keep an agent from loading', async () => {
  const { run, flags } = await scene({
    't.yaml': '- a\n- { prompt: b, effort: huge }',
    '.claude/agents/t.md': agent('80'),
  });
  expect((await run(['run', 't.yaml', ...flags])).stderr).toContain('t.yaml:2: effort: Expected an effort: none, low');
  expect((await run(['agents', '--json'])).json).toMatchObject([{ name: 'thinker', ignored: ['effort: 80'] }]);
});
