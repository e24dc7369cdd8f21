import { expect, it } from 'vitest';
import { call, collect, openRuntime, provider, setUp, tasks } from '../../support/runtime.js';
import { eventually, gate, parts } from '../../support/script.js';

const heard = ({ raw }) => (raw.match(/Use metric/g) ?? []).length;
const untilAsked = (model, count) => eventually(() => expect(model.requests).toHaveLength(count));

it('reaches a running child before its next call and a queued one as it starts, and counts those that had ended', async () => {
  const slow = gate();
  const says = (request) => `heard ${heard(request)}`;
  const script = (request) =>
    request.prompt === 'busy' && request.step === 0 ? slow.step(call('glob', { pattern: '*' }))() : says(request);
  const { runtime, model, config } = await setUp(script, { concurrency: 1 });
  const { run } = await runtime.submit(['early', 'busy', 'queued'].map((prompt) => ({ prompt })));
  const results = collect(runtime.resume(run));
  await untilAsked(model, 2);
  expect(await (await openRuntime(config)).tell(run, 'Use metric.')).toEqual({ told: 2, ended: 1, missed: 0 });
  slow.open();
  expect((await results).map(({ output, told }) => [output, told])).toEqual([
    ['heard 0', undefined],
    ['heard 1', ['Use metric.']],
    ['heard 1', ['Use metric.']],
  ]);
  expect(model.requests).toHaveLength(4);
});

it('has a child answer again whose last reply was on its way, structured or not', async () => {
  const slow = gate();
  const script = async (request) => {
    await slow.opened;
    return request.tools.includes('structured_output')
      ? call('structured_output', { n: heard(request) })
      : `${heard(request)}`;
  };
  const { runtime, model } = await setUp(script);
  const run = runtime.createRun();
  const results = collect(run.fanOut([{ prompt: 'a' }, { prompt: 'b', outputSchema: { type: 'object' } }]));
  await untilAsked(model, 2);
  await runtime.tell(run.id, 'Use metric.');
  slow.open();
  expect(await results).toMatchObject([{ output: '1' }, { structured: { n: 1 } }]);
});

it('tells only the child that is named, also while no process has the run', async () => {
  const { runtime } = await setUp((request) => `${heard(request)}`);
  const { run } = await runtime.submit(tasks(2));
  expect(await runtime.tell(`${run}-1`, 'Use metric.')).toEqual({ told: 1, ended: 0, missed: 0 });
  expect((await collect(runtime.resume(run))).map(({ output }) => output)).toEqual(['0', '1']);
  expect(await runtime.tell(run, 'Too late.')).toEqual({ told: 0, ended: 2, missed: 0 });
  await expect(runtime.tell('nobody', 'x')).rejects.toThrow('no child or run');
  await expect(runtime.tell(run, ' ')).rejects.toThrow('Expected some text');
});

it('passes what a best-of task is told to its candidates', async () => {
  const { runtime, model } = await setUp((request) => `${heard(request)}`);
  const { run } = await runtime.submit([{ prompt: 'x', bestOf: 2 }]);
  await runtime.tell(`${run}-0`, 'Use metric.');
  expect(await collect(runtime.resume(run))).toMatchObject([{ output: '1', told: ['Use metric.'] }]);
  expect(model.requests.map(heard)).not.toContain(0);
});

it('tells a child again that starts afresh on its fallback', async () => {
  const slow = gate();
  const { runtime, model } = await setUp(
    parts({ x: [slow.step(call('glob', { pattern: '*' })), { status: 404, error: 'No such model' }] }),
    { providers: { spawn: { type: 'spawn', fallback: ['mine'] } } },
  );
  runtime.registerProvider(provider('mine', async ({ prompt }) => ({ output: prompt })));
  const child = await runtime.start(undefined, { prompt: 'x' });
  await untilAsked(model, 1);
  await runtime.tell(child.id, 'Use metric.');
  slow.open();
  expect(await child.result).toMatchObject({ provider: 'mine', output: expect.stringMatching(/^x\s.*Use metric\.$/s) });
});

it('says that it missed a child whose provider takes no second message', async () => {
  const runtime = await openRuntime();
  const [started, slow] = [gate(), gate()];
  const start = () => {
    started.open();
    return slow.opened.then(() => ({ output: 'done' }));
  };
  runtime.registerProvider(provider('mine', start));
  const child = await runtime.start('mine', { prompt: 'x' });
  await started.opened;
  expect(await runtime.tell(child.run, 'Use metric.')).toEqual({ told: 0, ended: 0, missed: 1 });
  slow.open();
  expect(await child.result).not.toHaveProperty('told');
});

it('keeps a named run from reusing an answer that was made under other instructions', async () => {
  const { runtime } = await setUp((request) => `${heard(request)}`);
  const once = async (told) => {
    const { run } = await runtime.submit(tasks(2), { name: 'n' });
    if (told) await runtime.tell(`${run}-1`, 'Use metric.');
    return (await collect(runtime.resume(run))).map(({ output, reused = false }) => [output, reused]);
  };
  expect(await once(true)).toEqual([
    ['0', false],
    ['1', false],
  ]);
  expect(await once(false)).toEqual([
    ['0', true],
    ['0', false],
  ]);
});
