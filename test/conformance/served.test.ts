// What is particular to single agents, when they are given the runtime's tools.
import { expect, test } from 'vitest';
import { provider } from '../support/runtime.js';
import { gate } from '../support/script.js';
import { type Answers, stage } from './support/stage.js';
import { claudeCode, codex, gemini, type Subject } from './support/subjects.js';

const capabilities = { sandbox: true, depthLimit: true };
const task = { description: 'helper', prompt: 'Help.', provider: 'helper' };

async function withHelper(subject: Subject, answers: Answers, start = async (_turn) => ({ output: 'Quince.' })) {
  const staged = await stage(subject, answers, { delegate: true });
  staged.runtime.registerProvider(provider('helper', start, { capabilities }));
  return staged;
}

test.each(['mock-model', 'gpt-6.3-astra'])(
  "Codex on %s calls our tools, beside its own subagents' tools of the same names",
  async (model) => {
    const isCodeMode = model !== 'mock-model';
    const call = (name: string, args: object) => ({
      calls: [
        isCodeMode ? { name: 'exec', args: `text(await tools.${name}(${JSON.stringify(args)}))` } : { name, args },
      ],
    });
    const staged = await withHelper(codex, [call('subagent', task), call('list_agents', {}), 'Done.']);
    expect(await staged.run({ model, maxDepth: 'provider-managed' })).toMatchObject({
      stopReason: 'completed',
      diagnostic: null,
    });
    expect(staged.model.requests[1]?.raw).toContain('Quince.');
    expect(staged.model.requests[2]?.raw).toMatch(/label\W+helper\W+state\W+ended/);
  },
);

test('Claude Code runs the calls of one step side by side', async () => {
  const both = gate();
  let started = 0;
  const call = (prompt: string) => ({ name: 'mcp__subagents__subagent', args: { ...task, prompt } });
  const { run } = await withHelper(claudeCode, [{ calls: [call('One.'), call('Two.')] }, 'Done.'], async () => {
    if (++started === 2) both.open();
    await both.opened;
    return { output: 'Quince.' };
  });
  expect(await run()).toMatchObject({ stopReason: 'completed', output: 'Done.' });
});

test("an agent's background child spends from that agent's budget", async () => {
  const answered = gate();
  const background = { calls: [{ name: 'subagent', args: { ...task, run_in_background: true } }] };
  const { run, model, runtime } = await withHelper(codex, [background, 'Waiting.', 'Done.'], async ({ report }) => {
    await answered.opened;
    report({ type: 'usage', inputTokens: 700_000, outputTokens: 0 });
    return { output: 'Quince.' };
  });
  runtime.on('subagent/progress', ({ state }) => state === 'waiting' && answered.open());
  const result = await run({ budget: { tokens: 600_000 } });
  expect(await runtime.listChildren(result.id)).toMatchObject([{ stopReason: 'token-budget' }]);
  expect([result.stopReason, model.requests.length]).toEqual(['token-budget', 2]);
});

test('an interrupt ends the foreground child of an agent, and its notice does not start the agent again', async () => {
  const working = gate();
  const { runtime } = await withHelper(codex, [{ calls: [{ name: 'subagent', args: task }] }], ({ signal }) => {
    working.open();
    return new Promise((resolve) => signal.addEventListener('abort', () => resolve({ output: '' })));
  });
  const parent = await runtime.startContinuable('subject', { prompt: 'Lead.' });
  await working.opened;
  await runtime.interrupt(parent.id);
  expect(await parent.result).toMatchObject({ stopReason: 'aborted' });
  expect(await runtime.listChildren(parent.id)).toMatchObject([{ stopReason: 'aborted' }]);
  expect((await runtime.history(parent.id)).at(-1)?.type).toBe('result');
});

test('Gemini CLI is refused delegation in a folder that it is not told to trust', async () => {
  const { start } = await stage(gemini, []);
  await expect(start({ delegate: true })).rejects.toMatchObject({ code: 'UNSUPPORTED_CAPABILITY' });
});
