import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { createRuntime } from '../../../src/index.js';
import { call, collect, FAULTY_TOOLS, setUp, tasks, temporaryFolder } from '../../support/runtime.js';

/** Each prompt is the calls to make, and the answer is what they returned. */
const obey = ({ prompt, results }) => (results.length > 0 ? results.join('\n') : { calls: JSON.parse(prompt) });
const calls = (...list) => JSON.stringify(list.map(([name, args]) => ({ name, args })));
const withTools = (more) => setUp(obey, { tools: [FAULTY_TOOLS], ...more });
const whoami = async (run, task) => JSON.parse((await run({ prompt: calls(['whoami']), ...task })).output);

describe("the user's tools", () => {
  it('run in a thread of another process, with the context and without our keys', async () => {
    vi.stubEnv('MOCK_KEY', 'sk-very-secret-value');
    vi.stubEnv('PASSED', 'on purpose');
    const { run, cwd, model } = await withTools({ model: { apiKeyEnv: 'MOCK_KEY' }, toolEnv: ['PASSED'] });
    const seen = await whoami(run, { context: { tenant: 'acme-corp' } });
    expect(seen).toMatchObject({ cwd, context: { tenant: 'acme-corp' }, env: { PASSED: 'on purpose' } });
    expect([seen.pid === process.pid, seen.threadId > 0, 'MOCK_KEY' in seen.env]).toEqual([false, true, false]);
    expect(JSON.parse(seen.env.OFFSHOOT_PARENT)).toMatchObject({ depth: 1, policy: { sandbox: 'read-only' } });
    expect(model.requests[0].raw).not.toContain('acme-corp');
  });

  it('run side by side within a step, and their results keep the order of the calls', async () => {
    const { run } = await withTools();
    const prompt = calls(
      ['meet', { make: 'a', until: 'b' }],
      ['fault', { kind: 'print' }],
      ['meet', { make: 'b', until: 'a' }],
    );
    expect((await run(prompt)).output).toBe('met\nprinted\nmet');
  });

  it('give each running child a thread of its own', async () => {
    const { runtime } = await withTools();
    const prompts = [0, 1, 2].map((n) => ({
      prompt: calls(
        ['meet', { make: `${n}`, until: `${(n + 1) % 3}` }],
        ['meet', { until: `${(n + 2) % 3}` }],
        ['whoami'],
      ),
    }));
    const results = await collect(runtime.fanOut(prompts));
    expect(new Set(results.map(({ output }) => JSON.parse(output.split('\n')[2]).threadId)).size).toBe(3);
  });

  it.each([
    ['reuse', (counts) => Math.max(...counts) > 1],
    ['fresh', (counts) => Math.max(...counts) === 1],
  ])('share module state between children only as threads: %s says', async (threads, holds) => {
    const { runtime } = await withTools({ threads, concurrency: 1 });
    const results = await collect(runtime.fanOut(tasks(8, { prompt: calls(['whoami']) })));
    expect(results.map(({ output }) => JSON.parse(output).calls)).toSatisfy(holds);
  });

  it('are checked against a zod schema, which the model sees as JSON Schema', async () => {
    const source = `import { z } from ${JSON.stringify(new URL('../../../node_modules/zod/index.js', import.meta.url))};
      export default [{ name: 'add', description: 'Adds.', parameters: z.object({ a: z.number(), b: z.number().default(1) }), execute: ({ a, b }) => a + b }];`;
    const { run, model } = await setUp(obey, { files: { 'add.mjs': source }, tools: ['add.mjs'] });
    expect((await run(calls(['add', { a: 2 }], ['add', { a: 'two' }]))).output).toMatch(/^3\n.*do not match.*a: /);
    expect(model.requests[0].body.tools.at(-1).function.parameters).toMatchObject({ type: 'object', required: ['a'] });
  });

  it('print to the log of their child', async () => {
    const { run, runtime } = await withTools();
    const { id } = await run(calls(['fault', { kind: 'print' }]));
    const printed = (await runtime.history(id)).filter(({ type }) => type === 'print');
    expect(printed.map(({ text }) => text).join('')).toBe('to standard output\nto standard error\n');
  });

  it.each([
    ['huge', /^x{55000}\n\[Shortened: \d+ characters.*\nx{5000}$/],
    ['cycle', /neither text nor JSON.*circular/],
    ['bigint', /neither text nor JSON.*BigInt/],
    ['nul', /^before␀after$/],
    ['surrogate', /^half \ufffd a pair$/],
    ['throw', /it broke/],
  ])('that return %s leave the store and the next request valid', async (kind, expected) => {
    const { run, runtime } = await withTools();
    const { id, stopReason, output } = await run(calls(['fault', { kind }]));
    expect([stopReason, output]).toEqual(['completed', expect.stringMatching(expected)]);
    expect(output).toContain((await runtime.history(id)).find(({ type }) => type === 'tool-result').result.content);
  });

  it.each([{ kind: 'lateThrow' }, { kind: 'lateThrow', unref: true }, { kind: 'lateReject' }])(
    'that leave %j behind lose their thread, and touch nobody',
    async (args) => {
      const { run } = await withTools({ concurrency: 1 });
      const first = await run(calls(['whoami'], ['fault', args]));
      const left = JSON.parse(first.output.split('\n')[0]);
      for (let next = 0; next < 3; next++) expect((await whoami(run)).threadId).not.toBe(left.threadId);
    },
  );
});

describe('a model that calls badly', () => {
  it('gets tool errors for broken arguments, an unknown tool and a filtered one', async () => {
    const { run, model } = await withTools();
    const prompt = calls(
      ['glob', '{"pattern": '],
      ['globe', {}],
      ['whoami', {}],
      ['write_file', { path: 'a', content: '' }],
    );
    const { output, stopReason } = await run({ prompt, toolFilter: { allow: ['glob', 'meet', 'write_file'] } });
    expect(stopReason).toBe('completed');
    expect(output.split('\n')).toEqual(
      [
        /not valid JSON/,
        /no tool named "globe".*glob, meet/,
        /no tool named "whoami"/,
        /no tool named "write_file"/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(model.requests[0].tools).toEqual(['glob', 'meet']);
  });

  it('is denied what lies outside its folder, secrets and the store', async () => {
    const { run, runtime } = await setUp(({ prompt, results }) => results[0] ?? call('read_file', { path: prompt }), {
      files: { '.env': 'A=hidden-text' },
    });
    const outside = join(temporaryFolder({ 'a.txt': 'hidden-text' }), 'a.txt');
    for (const path of [outside, '.env', '.offshoot/.gitignore']) {
      const { result } = (await runtime.history((await run(path)).id)).find(({ type }) => type === 'tool-result');
      expect(result).toMatchObject({ isError: true, content: expect.not.stringContaining('hidden-text') });
    }
  });
});

it.each([
  ['export default [\n  { name: "a",, },\n];', /tools\.mjs:2: SyntaxError/],
  ['\n\nthrow new Error("no database");', /tools\.mjs:3: no database/],
  ['export default {};', /tools\.mjs: its default export must be a list/],
  ['export default [{ name: "a", description: "" }];', /a needs an execute function/],
  ['export default [{ name: "grep", description: "", execute() {} }];', /"grep" is taken/],
  ['import "no-such-package";', /tools\.mjs: Cannot find package/],
  ['process.exit(4);', /tools\.mjs: .*exit code 4/],
])('a tools module with %j is refused, with its file and the cause', async (source, message) => {
  const cwd = temporaryFolder({ 'tools.mjs': source });
  await expect(createRuntime({ cwd, tools: ['tools.mjs'] })).rejects.toMatchObject({
    code: 'INVALID_REQUEST',
    message: expect.stringMatching(message),
  });
});
