import { expect, test } from 'vitest';
import { CodexEvents } from '../../../providers/codex/events.js';
import { Recorder } from '../../../providers/external/recorder.js';

function play(items, ending = {}) {
  const events = new CodexEvents(new Recorder({ report() {}, cwd: '.' }, 'codex'));
  events.threadId = 't';
  const tell = (method, params) => events.receive({ method, params: { threadId: 't', ...params } });
  tell('turn/started', { turn: { id: 'u' } });
  for (const item of items) tell('item/completed', { item });
  tell('turn/completed', { turn: { id: 'u', status: 'completed', ...ending } });
  return events.ended.promise;
}

test('an answer that comes in parts is whole, and has no commentary', async () => {
  const phases = ['commentary', 'partial_answer', 'commentary', 'final_answer'];
  const items = phases.map((phase, n) => ({ type: 'agentMessage', id: `m${n}`, text: `Text ${n}.`, phase }));
  expect(await play(items)).toEqual({ output: 'Text 1.\n\nText 3.' });
});

test.each([
  ['usageLimitExceeded', { stopReason: 'error', unavailable: true }],
  ['serverOverloaded', { stopReason: 'error', unavailable: true }],
  ['flexUnavailable', { stopReason: 'error', unavailable: true }],
  [{ httpConnectionFailed: { httpStatusCode: null } }, { stopReason: 'error', unavailable: true }],
  ['badRequest', { stopReason: 'error', unavailable: false }],
  ['contextWindowExceeded', { stopReason: 'max-tokens' }],
  ['sessionBudgetExceeded', { stopReason: 'token-budget' }],
  ['cyberPolicy', { stopReason: 'refusal' }],
])('a turn that fails with %j is %j', async (codexErrorInfo, outcome) => {
  expect(await play([], { status: 'failed', error: { message: 'No.', codexErrorInfo } })).toMatchObject(outcome);
});
