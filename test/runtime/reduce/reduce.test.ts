import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isReader, marks, marksIn, overflowOf } from '../../support/reducer.js';
import { call, collect, openRuntime, setUp } from '../../support/runtime.js';
import { eventually, gate } from '../../support/script.js';

const tasks = (count: number) => marks(count).map((prompt, n) => ({ prompt, label: `t${n}` }));
const reduce = 'Sum up';

/** A model whose context holds about eight answers, though nothing says so. `first` may answer in its place. */
const small = (first?) => async (request) =>
  overflowOf(request, 3000) ??
  (await first?.(request)) ??
  (isReader(request) ? marksIn(request.prompt).join(' ') : `${request.prompt} ${'word '.repeat(250)}`);

const finish = async (runtime, list, options = {}) =>
  collect(runtime.resume((await runtime.submit(list, { reduce, ...options })).run));

test('a named reduce is free the second time, and reads little again after one change', async () => {
  const { runtime, model } = await setUp(small());
  const first = (await finish(runtime, tasks(40), { name: 'n' })).at(-1);
  expect(first).toMatchObject({ output: marks(40).join(' '), reduced: { answers: 40, failed: 0 } });
  expect(first.reduced.groups).toBeGreaterThan(5);
  expect(model.requests.filter(isReader).flatMap(({ tools }) => tools)).toEqual([]);

  model.requests.length = 0;
  expect((await finish(runtime, tasks(40), { name: 'n' })).at(-1)).toMatchObject({
    output: first.output,
    reused: true,
  });
  expect(model.requests).toEqual([]);

  const third = (await finish(runtime, tasks(40).with(5, { prompt: '#99', label: 't5' }), { name: 'n' })).at(-1);
  expect([third.output, third.reused]).toEqual([first.output.replace('#5', '#99'), undefined]);
  expect(third.treeUsage.steps).toBe(2);
});

test('it is told of a failure, and is done again when that task is retried', async () => {
  let isBroken = true;
  const { runtime, model } = await setUp(
    small(({ prompt }) => (prompt === '#1' && isBroken ? { status: 400 } : undefined)),
  );
  const [, failed, , partial] = await finish(runtime, tasks(3));
  expect(partial).toMatchObject({ stopReason: 'completed', output: '#0 #2', reduced: { answers: 2, failed: 1 } });
  expect(model.requests.at(-1).prompt).toContain('<failed label="t1" stop_reason="error"/>');
  await collect(runtime.resume(failed.run, { retry: ['error'] }));
  expect(model.requests.filter(isReader)).toHaveLength(1);

  isBroken = false;
  await runtime.retry(failed.id);
  await runtime.idle();
  expect((await collect(runtime.results(failed.run))).at(-1)).toMatchObject({
    output: '#0 #1 #2',
    reduced: { failed: 0 },
  });
});

test('it is done again when a task is revised', async () => {
  const { runtime } = await setUp(small());
  const [first] = await finish(runtime, tasks(2));
  await (await runtime.revise(first.id, '#7')).result;
  await runtime.idle();
  expect((await collect(runtime.results(first.run))).at(-1).output).toBe('#7 #1');
});

test('one that is at work when a task is retried ends with the new answer', async () => {
  const held = gate();
  let tries = 0;
  const { runtime, model } = await setUp(
    small((request) =>
      isReader(request) ? held.opened : request.prompt === '#1' && tries++ === 0 ? { status: 400 } : undefined,
    ),
  );
  const { run } = await runtime.submit(tasks(2), { reduce });
  const results = collect(runtime.resume(run));
  await eventually(() => expect(model.requests.some(isReader)).toBe(true));
  await runtime.retry(`${run}-1`);
  held.open();
  expect((await results).at(-1).output).toBe('#0 #1');
});

test('it is resumed after a suspension or a cap, and pays for no group twice', async () => {
  const held = gate();
  const answered = [];
  const { runtime, config, model } = await setUp(
    small(async (request) => {
      if (isReader(request) && answered.length >= 2) await held.opened;
      if (isReader(request) && !(await Promise.race([request.closed.then(() => true), false])))
        answered.push(request.prompt);
    }),
    { concurrency: 1, model: { contextWindow: 3000 } },
  );
  const { run } = await runtime.submit(tasks(30), { reduce });
  const first = collect(runtime.resume(run));
  await eventually(() => expect(model.requests.filter(isReader)).toHaveLength(3));
  await runtime.suspend();
  await Promise.all([first, model.requests.at(-1).closed]);
  held.open();
  const paid = answered.slice(0, 2);

  const next = await openRuntime(config);
  const { inputTokens, outputTokens } = (await next.status(run)).usage;
  const runBudget = { tokens: inputTokens + outputTokens + 3000 };
  expect((await collect(next.resume(run, { runBudget }))).at(-1)).toMatchObject({
    stopReason: 'token-budget',
    output: '',
  });
  const results = await collect(next.resume(run, { retry: ['token-budget'], runBudget: { tokens: 100_000 } }));
  expect(results.at(-1)).toMatchObject({ stopReason: 'completed', output: marks(30).join(' ') });
  expect(model.requests.filter(({ prompt }) => paid.includes(prompt))).toHaveLength(2);
  expect(await next.status(run)).toMatchObject({ state: 'ended', done: 31 });
});

test('it calls no model if no task completed, and is refused before any if it cannot be done', async () => {
  const { runtime, model } = await setUp(() => ({ status: 400 }));
  expect((await finish(runtime, tasks(1))).at(-1).diagnostic).toContain('No task completed');
  await expect(runtime.submit(tasks(1), { reduce: { prompt: 'x', provider: 'nope' } })).rejects.toThrow(/^reduce: /);
  await expect(runtime.submit([{ prompt: 'x', continuable: true }], { reduce })).rejects.toThrow('continuable');
  expect(await runtime.submit([], { reduce })).toMatchObject({ tasks: 0 });
  expect(model.requests).toHaveLength(1);
});

test('fanOut gives it last, and tells it of a task that was refused', async () => {
  const { runtime } = await setUp(small());
  const results = [];
  for await (const result of runtime.fanOut([...tasks(12), { prompt: '' }], { reduce })) results.push(result);
  expect(results.at(-1)).toMatchObject({ index: 13, output: marks(12).join(' '), reduced: { answers: 12, failed: 1 } });
});

describe('fan_out', () => {
  const output_schema = {
    type: 'object',
    properties: { of: { type: 'object', properties: { n: { type: 'string' } } } },
  };
  const answers = ({ prompt, tools }) => {
    if (prompt === 'Do bad') return { status: 400 };
    return tools.includes('structured_output') ? call('structured_output', { of: { n: prompt } }) : undefined;
  };

  test('saves the results of a template, even after the call has given up, and shows none of them', async () => {
    const held = gate();
    const { runtime, cwd } = await setUp(
      small(async (request) => (await held.opened) ?? answers(request)),
      { sandbox: 'workspace-write' },
    );
    const client = await runtime.attach();
    const args = { prompt: 'Do {{id}}', items: [{ id: 'one' }, { id: 'bad' }], output_schema, save_to: 'out/r.csv' };
    await client.call('fan_out', args, { patienceMs: 1 });
    expect(existsSync(join(cwd, 'out/r.csv'))).toBe(false);
    held.open();
    const { content, news = '' } = await client.call('job_output', { wait: 'all' });
    expect(content).toMatch(/Saved 2 results to out\/r.csv. 1 completed, 1 failed.\n- bad: error/);
    expect(content + news).not.toContain('Do one');
    expect(readFileSync(join(cwd, 'out/r.csv'), 'utf8')).toBe(
      '\ufeffid,of.n,stopReason\none,Do one,completed\nbad,,error\n',
    );
  });

  test("gives a model only its reduce's answer, at any concurrency", async () => {
    const lead = ({ firstPrompt, step, results }) =>
      firstPrompt !== 'lead'
        ? undefined
        : step > 0
          ? results[0]
          : call('fan_out', { prompt: '{}', items: marks(20), reduce });
    const script = (request) => lead(request) ?? small()(request);
    const { run } = await setUp(script, { delegate: true, concurrency: 1 });
    const { output } = await run('lead');
    expect(output).toContain(`\n${marks(20).join(' ')}\n`);
    expect(output).not.toContain('word');
  });

  test('refuses what it could not finish before it starts anything, and offers a reader no way to write', async () => {
    const { runtime, model, config } = await setUp(small(), { sandbox: 'workspace-write' });
    const client = await runtime.attach();
    const refusals = {
      outside: { save_to: '../r.csv' },
      controls: { save_to: '.git/r.json' },
      'name a .csv': { save_to: 'r.md' },
      'items[0]': { prompt: '{{id}}' },
      either: { tasks: [{ description: 'a', prompt: 'a' }] },
    };
    for (const [why, args] of Object.entries(refusals))
      expect(await client.call('fan_out', { prompt: '{}', items: ['a'], ...args })).toMatchObject({
        isError: true,
        content: expect.stringContaining(why),
      });
    const reader = await (await openRuntime({ ...config, sandbox: 'read-only' })).attach();
    expect(JSON.stringify(client.tools())).toMatch(/"isolation".*"save_to"/);
    expect(JSON.stringify(reader.tools())).not.toMatch(/"(isolation|protect|save_to)"/);
    expect((await reader.call('fan_out', { prompt: '{}', items: ['a'], save_to: 'r.csv' })).content).toContain(
      'read-only',
    );
    expect(model.requests).toEqual([]);
  });
});
