import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { project } from '../../support/cli.js';
import { collect, openRuntime } from '../../support/runtime.js';
import { endings, scene, tasks } from './support.js';

const GLOB = { calls: [{ name: 'glob', args: { pattern: '*' } }] };

describe('offshoot run', () => {
  it('prints one line of JSON for each task, and exits 0 when all complete', async () => {
    const prompts = Array.from({ length: 200 }, (_, index) => `task ${index}`);
    const { run, flags } = await scene({ 't.jsonl': tasks(...prompts) });
    const { status, json, stderr } = await run(['run', 't.jsonl', '--json', ...flags]);
    expect(status).toBe(0);
    expect(json.toSorted((a, b) => a.index - b.index).map(({ output }) => output)).toEqual(
      prompts.map((p) => `echo ${p}`),
    );
    expect(stderr).toContain('200 completed');
    expect(stderr).not.toContain('\x1b');
  });

  it("exits 1 when a task does not complete, and lets a task's budget win over the flags", async () => {
    const { run, flags } = await scene(
      { 't.jsonl': [...tasks('a'), { label: 'b', prompt: 'b', budget: { maxSteps: 3 } }] },
      () => GLOB,
    );
    const { status, json, stderr } = await run(['run', 't.jsonl', '--json', '--ordered', '--max-steps', '2', ...flags]);
    expect(status).toBe(1);
    expect(json).toMatchObject([2, 3].map((steps) => ({ stopReason: 'max-steps', usage: { steps } })));
    expect(stderr).toContain(`offshoot resume ${json[0].run} --retry max-steps`);
  });

  it('fills a template from standard input', async () => {
    const { run, flags } = await scene();
    const { json } = await run(['run', '-', '-0', '--prompt', 'Review {}', '--json', '--ordered', ...flags], {
      input: 'a b\0c\0',
    });
    expect(json).toMatchObject(
      ['a b', 'c'].map((line) => ({ label: line, input: line, output: `echo Review ${line}` })),
    );
  });

  it('takes the odd names of files as git prints them, and leaves other quoted lines alone', async () => {
    const names = ['snow ☃.txt', 'é"b\\.txt', 'two\nlines', ' lead.txt'];
    const { run, flags } = await scene(Object.fromEntries(names.map((name) => [name, ''])));
    const windows = '"C:\\temp\\new.txt"';
    const printed = ['"snow \\342\\230\\203.txt"', '"é\\"b\\\\.txt"', '"two\\nlines"', ' lead.txt', windows, ' other '];
    const { json } = await run(['run', '-', '--prompt', '{}', '--json', '--ordered', ...flags], {
      input: printed.join('\n'),
    });
    expect(json.map(({ input }) => input)).toEqual([...names, windows, 'other']);
  });

  it('gives a spreadsheet a column for each field of the row and the schema, even if the first task fails', async () => {
    const schema = { type: 'object', properties: { mood: { type: 'string' }, '=n': { type: 'number' } } };
    const { run, flags } = await scene({ 't.csv': 'id,text\n1,bad\n2,café' }, ({ prompt }) =>
      prompt === 'bad'
        ? { finish: 'refusal' }
        : { calls: [{ name: 'structured_output', args: { mood: '=é', '=n': -2 } }] },
    );
    const csv = ['--format', 'csv', '--ordered'];
    const ran = await run([
      'run',
      't.csv',
      '-p',
      '{{text}}',
      '--output-schema',
      JSON.stringify(schema),
      ...csv,
      ...flags,
    ]);
    expect(ran.stderr).toMatch(/--retry refusal --format csv --ordered/);
    // Without the mark, Excel does not read it as UTF-8.
    expect(ran.stdout[0]).toBe('\ufeff');
    expect(parse(ran.stdout, { columns: true, bom: true })).toMatchObject([
      { 'input.id': '1', 'input.text': 'bad', 'structured.mood': '' },
      { 'input.id': '2', 'input.text': 'café', 'structured.mood': "'=é", 'structured.=n': '-2' },
    ]);
    expect((await run(['results', ...csv])).stdout).toBe(ran.stdout);
  });

  it("writes CSV of a program's run whose first task was refused", async () => {
    const { run, cwd, model } = await scene();
    const runtime = await openRuntime({ cwd, models: { default: { baseUrl: model.url, model: 'mock' } } });
    await collect(runtime.fanOut([{ prompt: '' }, { prompt: 'b' }]));
    await runtime.close();
    expect((await run(['resume', '--format', 'csv'])).stdout).toContain('echo b');
  });

  it('holds results back for --ordered', async () => {
    const { start, flags, asked, release } = await scene({ 't.jsonl': tasks('hold', 'b', 'c') });
    const command = start(['run', 't.jsonl', '--json', '--ordered', '--concurrency', '2', ...flags]);
    await asked('c');
    release();
    expect((await command.done).json.map(({ label }) => label)).toEqual(['hold', 'b', 'c']);
  });

  it("gives a model's text no way to act on a terminal or a spreadsheet", async () => {
    const text = '=1+1,"x"\x1b]0;title\x07\x1b[2J\u009b2J\bend';
    const { run, flags } = await scene({ 't.jsonl': [{ label: '@a\x1b[31m', prompt: 'p' }] }, () => text);
    const [{ id, output }] = (await run(['run', 't.jsonl', '--json', ...flags])).json;
    expect(output).toBe(text);
    for (const args of [
      ['results'],
      ['results', '--json'],
      ['results', '--format', 'csv'],
      ['list'],
      ['history', id],
    ]) {
      const { stdout } = await run(args);
      expect(stdout).toContain('@a');
      expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
    }
    expect(parse((await run(['results', '--format', 'csv'])).stdout, { columns: true, bom: true })).toMatchObject([
      { index: '0', label: "'@a", stopReason: 'completed', output: `'=1+1,"x"end` },
    ]);
  });

  it('applies an agent and an output schema from the flags', async () => {
    const { run, flags, model } = await scene(
      {
        '.claude/agents/r.md': '---\nname: reviewer\ndescription: d\ntools: Read\nmodel: opus\n---\nBe strict.',
        's.json': { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] },
      },
      () => ({ calls: [{ name: 'structured_output', args: { ok: true } }] }),
    );
    const { json } = await run([
      'run',
      '--prompt',
      'p',
      '--agent',
      'reviewer',
      '--output-schema',
      's.json',
      '--json',
      ...flags,
    ]);
    expect(json).toMatchObject([{ stopReason: 'completed', structured: { ok: true } }]);
    expect(model.requests[0]?.system).toContain('Be strict.');
    expect(model.requests[0]?.tools.toSorted()).toEqual(['read_file', 'structured_output']);
  });

  it("sends a vendor's key to --base-url only when told to, and stores it nowhere", async () => {
    const { run, flags, model, cwd } = await scene();
    const env = { OPENAI_API_KEY: 'dummy-key-0123456789' };
    await run(['run', '--prompt', 'p', ...flags], { env });
    await run(['run', '--prompt', 'p', ...flags, '--api-key-env', 'OPENAI_API_KEY'], { env });
    expect(model.requests.map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      `Bearer ${env.OPENAI_API_KEY}`,
    ]);
    const stored = readdirSync(join(cwd, '.offshoot')).filter((name) => name.startsWith('store.db'));
    const bytes = stored.map((name) => readFileSync(join(cwd, '.offshoot', name), 'latin1')).join('');
    expect(bytes).toContain('OPENAI_API_KEY');
    expect(bytes).not.toContain(env.OPENAI_API_KEY);
  });

  it('shows where each task would go with --dry-run, and leaves nothing behind', async () => {
    const { run, flags, model, cwd } = await scene({
      't.jsonl': tasks('review-a', 'b'),
      'c.yaml': 'providers: { other: { type: spawn } }\nroutes: [{ label: "review-*", provider: other }]',
    });
    const { status, json } = await run([
      'run',
      't.jsonl',
      '--dry-run',
      '--json',
      '--config',
      'c.yaml',
      '--timeout',
      '1m',
      ...flags,
    ]);
    expect(status).toBe(0);
    expect(json).toMatchObject([
      { provider: 'other', model: 'mock', budget: { timeout: 60_000 } },
      { provider: 'spawn' },
    ]);
    expect([model.requests, existsSync(join(cwd, '.offshoot'))]).toEqual([[], false]);
  });

  it('returns at once with --detach, and the run goes on', async () => {
    const { run, start, flags, release } = await scene({ 't.jsonl': tasks('a', 'hold') });
    const { status, stdout } = await run(['run', 't.jsonl', '--detach', ...flags]);
    expect(status).toBe(0);
    const waiting = start(['results', stdout.trim(), '--wait', '--json']);
    await waiting.printed('echo a');
    release();
    expect(endings((await waiting.done).json)).toEqual(['a: completed', 'hold: completed']);
  });
});

describe('bad input', () => {
  const good = { prompt: 'fine' };

  it.each<[string, Parameters<typeof project>[0], string[], string]>([
    ['a broken line', { 't.jsonl': '{"prompt":"a"}\n{oops}' }, ['t.jsonl'], 't.jsonl:2: Not valid JSON'],
    ['an unknown key', { 't.jsonl': [good, { promt: 'a' }] }, ['t.jsonl'], 'the nearest known one is "prompt"'],
    ['an unknown provider', { 't.jsonl': [good, { ...good, provider: 'spwan' }, good] }, ['t.jsonl'], 't.jsonl:2: '],
    ['an impossible budget', { 't.csv': 'prompt,tokens\na,5\nb,0' }, ['t.csv'], 't.csv:3: budget.tokens'],
    ['a bad schema', { 't.yaml': '- a\n- prompt: b\n  outputSchema: { type: string }' }, ['t.yaml'], 't.yaml:2: '],
    ['a cost cap with no price', {}, ['--prompt', 'p', '--cost', '1'], 'price'],
    ['an unknown agent', {}, ['--prompt', 'p', '--agent', 'nobody'], 'nobody'],
    ['a broken config', { 'c.yaml': '\nsandbox: open' }, ['--prompt', 'p', '--config', 'c.yaml'], 'c.yaml:2: sandbox'],
    ['a missing config', {}, ['--prompt', 'p', '--config', 'c.yaml'], 'c.yaml does not exist'],
    [
      'a broken tools module',
      { 'c.yaml': 'tools: [t.mjs]', 't.mjs': 'throw new Error("boom")' },
      ['--prompt', 'p', '--config', 'c.yaml'],
      'boom',
    ],
    ['a missing file', {}, ['t.jsonl'], 't.jsonl does not exist'],
    ['a glob of files', {}, ['a.js', 'b.js', '--prompt', '{}'], 'ls FILES | offshoot run -'],
    ['an empty file', { 't.jsonl': '' }, ['t.jsonl'], 'no task in t.jsonl'],
    ['no task', {}, [], 'Give a file of tasks'],
    ['a duration with no unit', {}, ['--prompt', 'p', '--timeout', '90'], 'with a unit'],
    ['a concurrency of 0', {}, ['--prompt', 'p', '--concurrency', '0'], 'above zero'],
    ['an unknown flag', {}, ['--prompt', 'p', '--jsno'], '--json'],
  ])('%s exits 2 with its cause, and starts nothing', async (_, files, args, message) => {
    const { run, flags, model } = await scene(files);
    const { status, stdout, stderr } = await run(['run', ...args, ...flags]);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect([status, stdout, model.requests]).toEqual([2, '', []]);
    expect((await run(['list', '--json'])).stdout).toBe('');
  });

  it('with no model, says how to give one', async () => {
    expect(await project().run(['run', '--prompt', 'p'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--model'),
    });
  });

  it('a store that is not one is a message, not a stack', async () => {
    const { run, flags } = await scene({ '.offshoot/store.db': 'not a database, but long enough to be taken for one' });
    for (const args of [['run', '--prompt', 'p', ...flags], ['list'], ['gc']]) {
      expect(await run(args)).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/^offshoot: .*store\.db.*\n$/),
      });
    }
  });
});
