import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { collectGarbage } from '../../../src/store/gc.js';
import { call, collect, openRuntime, provider, setUp } from '../../support/runtime.js';

const named = async (runtime, tasks, options = {}) =>
  collect(runtime.resume((await runtime.submit(tasks, { name: 'job', ...options })).run));
const reused = async (...args) => (await named(...args)).map((result) => result.reused === true);
const prompts = (...list) => list.map((prompt) => ({ prompt }));
/** The prompt is a call, and the answer is what it returned. */
const obeys = ({ step, prompt, results }) => (step === 0 ? call(...JSON.parse(prompt)) : results[0]);
const doing = (name, args, more = {}) => ({ prompt: JSON.stringify([name, args]), ...more });

test('any list after any other does just the samples that are new, and gives each task its own', async () => {
  const runtime = await openRuntime();
  let [samples, lists] = [0, 0];
  runtime.registerProvider(provider('own', async ({ prompt }) => ({ output: `${prompt} ${samples++}` })));
  const list = fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 6 });
  const property = fc.asyncProperty(list, list, async (first, second) => {
    const name = `list-${lists++}`;
    const run = (texts) =>
      named(
        runtime,
        texts.map((prompt) => ({ prompt, provider: 'own' })),
        { name },
      );
    await run(first);
    const before = samples;
    const results = await run(second);
    const times = (texts, text) => texts.filter((each) => each === text).length;
    const news = ['a', 'b', 'c'].reduce((sum, text) => sum + Math.max(0, times(second, text) - times(first, text)), 0);
    expect(samples - before).toBe(news);
    expect(results.map(({ output }) => output[0])).toEqual(second);
    expect(new Set(results.map(({ output }) => output)).size).toBe(second.length);
  });
  await fc.assert(property, { seed: 21, numRuns: 25 });
});

test('a reused result costs nothing and has its new row; a failed task is done again; a name finds the run', async () => {
  let fails = true;
  const { runtime } = await setUp(({ prompt }) => (prompt === 'b' && fails ? { status: 400 } : prompt));
  await named(runtime, [{ prompt: 'a', input: { note: 'old' } }, { prompt: 'b' }]);
  fails = false;
  const again = [{ prompt: 'b' }, { prompt: 'a', label: 'new', input: { note: 'new' }, budget: { timeout: '9m' } }];
  const [b, a] = await named(runtime, again);
  expect(a).toMatchObject({ reused: true, output: 'a', index: 1, label: 'new', input: { note: 'new' }, run: b.run });
  expect(await runtime.status('job')).toMatchObject({ run: b.run, done: 2, usage: b.usage });
  expect(await collect(runtime.results('job'))).toEqual([b, a]);
  expect(await reused(runtime, again, { name: 'other' })).toEqual([false, false]);
  expect(await reused(runtime, again, { fresh: true })).toEqual([false, false]);
});

test('each setting that shapes an answer is a change, and a price is not', async () => {
  const { runtime, config, cwd } = await setUp(() => '{}');
  await named(runtime, prompts('a'));
  const fields = {
    persona: 'x',
    effort: 'low',
    context: 1,
    toolFilter: { allow: [] },
    outputSchema: { type: 'object' },
    sandbox: undefined,
  };
  const tasks = Object.entries(fields).map(([key, value]) => ({ prompt: 'a', [key]: value }));
  expect(await reused(runtime, tasks)).toEqual([false, false, false, false, false, true]);
  const under = async (model, more = {}) => {
    const other = await openRuntime({
      ...config,
      ...more,
      models: { default: { ...config.models.default, ...model } },
    });
    return (await reused(other, prompts('a')))[0];
  };
  expect(await under({ price: { input: 1, output: 2 }, maxRetries: 0 })).toBe(true);
  expect(await under({ options: { temperature: 0 } })).toBe(false);
  expect(await under({ model: 'other' })).toBe(false);
  const tools = [join(cwd, 'tools.mjs')];
  writeFileSync(tools[0], "import execute from './code.mjs'; export default [{ name: 't', description: '', execute }]");
  for (const [code, isReused] of [
    [1, false],
    [1, true],
    [2, false],
  ]) {
    writeFileSync(join(cwd, 'code.mjs'), `export default () => ${code}`);
    expect(await under({}, { tools })).toBe(isReused);
  }
});

test('an answer that was retried on another model does not stand for the first', async () => {
  const { runtime, config } = await setUp(({ body }) => (body.model === 'mock' ? { status: 400 } : 'from other'));
  await named(runtime, prompts('a'));
  await runtime.close();
  const other = await openRuntime({ ...config, models: { default: { ...config.models.default, model: 'other' } } });
  expect(await collect(other.resume('job', { retry: ['error'] }))).toMatchObject([{ output: 'from other' }]);
  expect(await reused(await openRuntime(config), prompts('a'))).toEqual([false]);
});

test('a task changes with the files that it names, reads, finds or wrote, through any number of reuses', async () => {
  const files = { 'named.txt': '1', 'read.txt': '1', 'found.md': 'needle', 'else.txt': '1' };
  const { runtime, cwd } = await setUp(obeys, { files, sandbox: 'workspace-write' });
  const tasks = [
    doing('glob', { pattern: '*.none' }, { input: { file: 'named.txt' } }),
    doing('read_file', { path: 'read.txt' }),
    doing('read_file', { path: 'absent.txt' }),
    doing('grep', { pattern: 'needle' }),
    doing('glob', { pattern: '*.csv' }),
    doing('write_file', { path: 'out.txt', content: 'x' }),
  ];
  await named(runtime, tasks);
  const changes = [
    ['else.txt'],
    ['named.txt'],
    ['read.txt'],
    ['absent.txt'],
    ['more.md', 'needle'],
    ['a.csv'],
    ['out.txt'],
  ];
  for (const [index, [file, text = '2']] of changes.entries()) {
    writeFileSync(join(cwd, file), text);
    expect(await reused(runtime, tasks), file).toEqual(tasks.map((_, task) => task !== index - 1));
  }
});

test('a task that ran a command changes with any file but the ignored', async () => {
  const { runtime, cwd } = await setUp(obeys, {
    files: { 'a.txt': '1', 'b.log': '1', '.gitignore': '*.log' },
    sandbox: 'full-access',
  });
  const again = () => reused(runtime, [doing('bash', { command: 'cat *.txt b.log' })], { ignore: ['rows.csv'] });
  await again();
  writeFileSync(join(cwd, 'rows.csv'), '2');
  expect(await again()).toEqual([true]);
  for (const file of ['a.txt', 'b.log']) {
    writeFileSync(join(cwd, file), '2');
    expect(await again()).toEqual([false]);
  }
});

test('a task with a check changes with its command and with any file, and the best of several is reused', async () => {
  const { runtime, cwd } = await setUp(() => 'done', { files: { 'a.txt': '1' } });
  const tasks = (check) => [
    { prompt: 'a', check },
    { prompt: 'b', bestOf: 2, check: 'true' },
  ];
  await named(runtime, tasks('true'));
  expect(await reused(runtime, tasks('true'))).toEqual([true, true]);
  expect(await reused(runtime, tasks('test -f a.txt'))).toEqual([false, true]);
  writeFileSync(join(cwd, 'a.txt'), '2');
  expect(await reused(runtime, tasks('test -f a.txt'))).toEqual([false, false]);
});

test("what a task's child read counts, and a worktree's files stand for the originals", async () => {
  const script = (request) =>
    request.firstPrompt !== 'parent'
      ? obeys(request)
      : request.step > 0
        ? 'done'
        : call('subagent', { description: 'x', ...doing('read_file', { path: 'b.txt' }) });
  const { runtime, cwd } = await setUp(script, { files: { 'a.txt': '1', 'b.txt': '1' }, sandbox: 'workspace-write' });
  const git = (...args) => execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], { cwd });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'first'],
  ])
    git(...args);
  const tasks = [
    { prompt: 'parent', delegate: true, isolation: 'worktree' },
    doing('edit_file', { path: 'a.txt', old_string: '1', new_string: '2' }, { isolation: 'worktree' }),
  ];
  const [, { artifacts }] = await named(runtime, tasks);
  expect(await reused(runtime, tasks)).toEqual([true, true]);
  rmSync(join(cwd, 'b.txt'));
  git('branch', '-D', artifacts.find(({ type }) => type === 'branch').name);
  expect(await reused(runtime, tasks)).toEqual([false, false]);
});

test('a trial, an empty run and a refused one lose no answer, and gc keeps only what the name uses', async () => {
  const { runtime, cwd } = await setUp(({ prompt }) => prompt);
  const tasks = prompts('a', 'b', 'c');
  const [trial] = await named(runtime, tasks, { limit: 1 });
  const [whole] = await named(runtime, tasks);
  expect(whole.reused).toBe(true);
  expect(await reused(runtime, tasks, { limit: 2 })).toEqual([true, true]);
  await named(runtime, []);
  await expect(named(runtime, [...tasks, {}], { fresh: true })).rejects.toThrow('prompt');
  const gc = (more) => collectGarbage(join(cwd, '.offshoot'), { before: Date.now() + 1000, ...more });
  expect((await gc()).removed).toEqual([trial.run]);
  expect(await reused(runtime, tasks)).toEqual([true, true, true]);
  expect((await gc()).kept).toMatchObject([{ reason: 'named' }]);
  await gc({ names: true });
  expect(await reused(runtime, tasks)).toEqual([false, false, false]);
});

test("createRun reuses too, and a zod schema's code judges what is reused", async () => {
  const { runtime, model } = await setUp(() => call('structured_output', { n: model.requests.length }));
  const atLeast = (least) =>
    z.object({
      n: z
        .number()
        .refine((n) => n >= least)
        .transform(String),
    });
  const run = (least) =>
    collect(runtime.createRun({ name: 'job' }).fanOut([{ prompt: 'a', outputSchema: atLeast(least) }]));
  await run(1);
  expect(await run(1)).toMatchObject([{ reused: true, structured: { n: '1' } }]);
  expect(await run(2)).toMatchObject([{ structured: { n: '2' } }]);
});

test('a list that is refused half way costs none of the earlier answers', async () => {
  const { runtime } = await setUp(() => 'ok');
  await named(runtime, prompts('a', 'b'));
  async function* faulty() {
    yield { prompt: 'a' };
    await runtime.idle();
    yield* prompts('b', ' ');
  }
  await expect(named(runtime, faulty())).rejects.toThrow('prompt');
  expect(await reused(runtime, prompts('a', 'b'))).toEqual([true, true]);
});
