import { expect, test } from 'vitest';
import { CodexEvents } from '../../../providers/codex/events.js';
import { Recorder } from '../../../providers/external/recorder.js';

function play(items, ending = {}) {
  const events = new CodexEvents(new Recorder({ report() {}, cwd: '.', protectedFolders: [] }, 'codex'));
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
  ['usageLimitExceeded', { stopReason: 'error', trouble: { kind: 'limited' } }],
  ['serverOverloaded', { stopReason: 'error', trouble: { kind: 'limited' } }],
  ['flexUnavailable', { stopReason: 'error', unavailable: true }],
  [
    { httpConnectionFailed: { httpStatusCode: null } },
    { stopReason: 'error', unavailable: true, trouble: { kind: 'down' } },
  ],
  ['badRequest', { stopReason: 'error', unavailable: false }],
  ['contextWindowExceeded', { stopReason: 'max-tokens' }],
  ['sessionBudgetExceeded', { stopReason: 'token-budget' }],
  ['cyberPolicy', { stopReason: 'refusal' }],
])('a turn that fails with %j is %j', async (codexErrorInfo, outcome) => {
  expect(await play([], { status: 'failed', error: { message: 'No.', codexErrorInfo } })).toMatchObject(outcome);
});

test("a resumed thread that meets a used-up subscription gives the time of the reset, and is not charged its last turn's usage", async () => {
  const reported = [];
  const events = new CodexEvents(
    new Recorder({ report: (event) => reported.push(event), cwd: '.', protectedFolders: [] }, 'codex'),
  );
  events.threadId = 't';
  const tell = (method, params) => events.receive({ method, params: { threadId: 't', ...params } });
  const tokens = { inputTokens: 1000, outputTokens: 100 };
  const inHours = (hours) => Date.now() / 1000 + hours * 3600;
  tell('thread/tokenUsage/updated', { turnId: 'earlier', tokenUsage: { last: tokens, total: tokens } });
  tell('turn/started', { turn: { id: 'u' } });
  tell('thread/tokenUsage/updated', { turnId: 'u', tokenUsage: { last: tokens, total: tokens } });
  const rateLimits = {
    primary: { usedPercent: 100, resetsAt: inHours(2) },
    secondary: { usedPercent: 40, resetsAt: inHours(90) },
  };
  events.receive({ method: 'account/rateLimits/updated', params: { rateLimits } });
  const error = { message: 'You have hit your usage limit.', codexErrorInfo: 'usageLimitExceeded' };
  tell('turn/completed', { turn: { id: 'u', status: 'failed', error } });
  expect((await events.ended.promise).trouble).toEqual({
    kind: 'limited',
    retryAfterMs: expect.closeTo(7_200_000, -6),
  });
  expect(reported).toEqual([{ type: 'step' }]);
});
