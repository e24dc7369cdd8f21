import { expect, test, vi } from 'vitest';
import { event, openRuntime, temporaryFolder } from '../../support/runtime.js';

const AGENT = `${import.meta.dirname}/fixtures/scripted-agent.mjs`;

const chunk = (kind, text, messageId?) => ({
  sessionUpdate: `agent_${kind}_chunk`,
  content: { type: 'text', text },
  messageId,
});
const edit = (more) => ({ toolCallId: 'c', title: 'Edit', kind: 'edit', ...more });

async function stage(script, settings = {}) {
  const cwd = temporaryFolder();
  const args = [AGENT, JSON.stringify(script)];
  const agent = {
    type: 'acp',
    command: process.execPath,
    args,
    env: { HOME: cwd },
    sandbox: 'files-only',
    ...settings,
  };
  const runtime = await openRuntime({ cwd, sandbox: 'workspace-write', providers: { agent } });
  const start = () => runtime.startContinuable('agent', { prompt: 'Go.' });
  return { runtime, start, run: async () => (await start()).result };
}

async function secondTurn(script, settings?) {
  const { runtime, run } = await stage({ turn: [chunk('message', 'Done.')], ...script }, settings);
  return (await runtime.followup((await run()).id, 'More.')).result;
}

test('a thought and a message with ids of their own are one step', async () => {
  const { run } = await stage({ turn: [chunk('thought', 'Hm.', 't'), chunk('message', 'Done.', 'm')] });
  expect(await run()).toMatchObject({ output: 'Done.', usage: { steps: 1 } });
});

test.each([
  [
    'were announced earlier, and are null in the request',
    [{ sessionUpdate: 'tool_call', ...edit({ locations: [{ path: '.env' }] }) }, { ask: edit({ locations: null }) }],
  ],
  ['are only in its diff', [{ ask: edit({ content: [{ type: 'diff', path: '.env', newText: '' }] }) }]],
])('an edit is judged by paths that %s', async (_, turn) => {
  expect((await (await stage({ turn })).run()).output).toBe(' reject_once');
});

test('a call that was only asked about, and never announced, is logged with its file', async () => {
  const ask = edit({ locations: [{ path: 'a.txt' }] });
  const ended = { sessionUpdate: 'tool_call_update', toolCallId: 'c', status: 'completed' };
  const { run } = await stage({ turn: [{ ask }, ended] });
  expect((await run()).artifacts).toEqual([{ type: 'file', path: 'a.txt' }]);
});

test('once the turn is cancelled, so is any request for permission', async () => {
  const { runtime, start } = await stage({
    turn: [chunk('message', 'Asked:'), { hang: true }],
    afterCancel: [{ ask: edit({}) }],
  });
  const spoke = event(runtime, 'subagent/progress', ({ type }) => type === 'text');
  const child = await start();
  await spoke;
  // With the clock stopped, the agent has all the time that it needs to answer.
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  const answered = event(runtime, 'subagent/progress', ({ type }) => type === 'text');
  void runtime.interrupt(child.id);
  const { text } = await answered.finally(() => vi.useRealTimers());
  expect(text).toBe(' cancelled');
});

test('a login that has lapsed is not taken for a lost session', async () => {
  const result = await secondTurn({ errors: { 'session/load': { code: -32000, message: 'Authentication required' } } });
  expect(result).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining('is not authorised') });
});

test('a session that is loaded need not list its models again', async () => {
  const configOptions = [
    { id: 'm', name: 'Model', category: 'model', type: 'select', currentValue: 'big', options: [] },
  ];
  const result = await secondTurn({ results: { 'session/new': { sessionId: 's', configOptions } } }, { model: 'big' });
  expect(result).toMatchObject({ stopReason: 'completed' });
});

test.each([
  [[], 'no thought level'],
  [[{ value: 'deep', name: 'Deep' }], 'only the thought levels deep'],
])('an effort that the agent has no level for is an error', async (options, words) => {
  const option = { id: 't', name: 'T', category: 'thought_level', type: 'select', currentValue: 'deep' };
  const configOptions = [{ ...option, options: [{ group: 'g', name: 'G', options }] }];
  const { run } = await stage({ results: { 'session/new': { sessionId: 's', configOptions } } }, { effort: 'low' });
  expect(await run()).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining(words) });
});
