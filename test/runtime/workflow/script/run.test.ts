import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runScript } from '../../../../src/runtime/workflow/script/run.js';
import { temporaryFolder } from '../../../support/runtime.js';
import { INNER_SCRIPT, obedient, SHARED_CASES, scriptOf, setUpWorkflow } from '../../../support/workflow.js';

it.each(Object.entries(SHARED_CASES))('gives what Claude Code gives: %s', async (_name, [body, value]) => {
  const { flow, cwd } = await setUpWorkflow(obedient);
  mkdirSync(join(cwd, '.claude/workflows'), { recursive: true });
  writeFileSync(join(cwd, '.claude/workflows/other.js'), INNER_SCRIPT);
  expect((await flow(body)).value).toEqual(value);
});

it.each([
  ['\nthrow new Error("no")', 'test, line 3: Error: no'],
  ['\n\nthrow"text"', 'test, line 4: text'],
  ['await agent("a")\nnull.x', 'test, line 3: TypeError'],
  ['\nawait agent("a", { agentType: "nobody" })', 'test, line 3: Error: Unknown agent "nobody"'],
  ['\nawait parallel(1)', 'test, line 3: TypeError: parallel()'],
  ['\n\nvar arguments = 1', 'test, line 4: SyntaxError'],
  ['const down = () => down() + 1\ndown()', 'test, line 2: RangeError'],
  ['await new Promise(() => {})', 'a promise that nothing can settle'],
  ['const a = {}; a.a = a; return a', 'circular'],
  ['let a = []; for (let i = 0; i < 99; i++) a = [a]; return a', 'more than 64 levels'],
])('ends as an error that says where: %j', async (body, diagnostic) => {
  const { flow } = await setUpWorkflow();
  expect(await flow(body)).toMatchObject({
    stopReason: 'error',
    value: null,
    diagnostic: expect.stringContaining(diagnostic),
  });
});

describe('a script is untrusted', () => {
  it('finds no host behind the functions and errors that it is given', async () => {
    const { flow } = await setUpWorkflow();
    const { value } = await flow(`
      const error = await agent('a', { agentType: 'nobody' }).catch((error) => error)
      const answer = agent('a')
      await answer
      const given = [agent, log, Intl.Collator, error.constructor, answer.constructor]
      return [given.map((each) => { try { return each.constructor('return process')() } catch (e) { return e.name } }),
        ['process', 'require', 'std', 'os', 'WebAssembly', 'guest'].filter((name) => name in globalThis)]`);
    expect(value).toEqual([Array(5).fill('EvalError'), []]);
  });

  it('gives no agent a wider policy than its own', async () => {
    const { flow, model } = await setUpWorkflow(undefined, { sandbox: 'workspace-write' });
    const outside = temporaryFolder({ 's.js': scriptOf('return 1') });
    const { value } = await flow(
      `const calls = [{ sandbox: 'workspace-write' }, { cwd: args }, { check: 'true' }].map((options) => () => agent('a', options))
       await agent('b', { delegate: true, toolFilter: { allow: ['bash', 'write_file', 'subagent', 'glob'] } })
       return Promise.all([...calls, () => workflow({ scriptPath: args + '/s.js' }), () => merge({ into: 'x' })]
         .map((call) => call().catch(({ message }) => message)))`,
      { args: outside, sandbox: 'read-only', toolFilter: { deny: ['bash'] } },
    );
    expect(value).toEqual(
      ['is wider than', 'inside your own folder', 'may not run commands', 'outside the working', 'may not merge'].map(
        (text) => expect.stringContaining(text),
      ),
    );
    expect(model.requests.map(({ tools }) => tools)).toEqual([['glob']]);
  });

  it.each(['for (;;);', 'for (;;) await null', '/(a+)+$/.test("a".repeat(99) + "b")'])(
    'times out in %s, and a sibling goes on',
    async (body) => {
      const { flow } = await setUpWorkflow();
      const results = await Promise.all([flow(body, { budget: { timeout: 1000 } }), flow('return agent("a")')]);
      expect(results).toMatchObject([{ stopReason: 'timeout' }, { stopReason: 'completed', value: '<a>' }]);
    },
  );

  it('times out in an endless loop although nobody set a timeout', async () => {
    const host = { maxAgents: 1, tokenCap: null };
    expect(await runScript({ text: scriptOf('for (;;);'), args: null, host, computeMs: 500 })).toMatchObject({
      stopReason: 'timeout',
      diagnostic: expect.stringContaining('endless loop'),
    });
  });

  it.each([
    'const all = []; for (;;) all.push({ n: all.length })',
    'let text = "x"; for (;;) text += text',
    'return parallel([() => { const all = []; for (;;) all.push(new Uint8Array(1e6)) }])',
    'const text = "x".repeat(1e6); for (;;) agent(text)',
  ])('crashes in %s, and a sibling goes on', async (body) => {
    const { flow } = await setUpWorkflow();
    const results = await Promise.all([flow(body, { budget: { memoryMb: 32 } }), flow('return agent("a")')]);
    expect(results).toMatchObject([{ stopReason: 'crashed' }, { stopReason: 'completed', value: '<a>' }]);
  });

  it('cannot fill the log', async () => {
    const { flow, runtime } = await setUpWorkflow();
    const { id } = await flow('for (let i = 0; i < 5000; i++) log("x".repeat(1000))');
    expect(JSON.stringify(await runtime.history(id)).length).toBeLessThan(300_000);
  });
});
