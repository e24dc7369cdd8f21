import { expect, test } from 'vitest';
import { ClaudeEvents } from '../../../providers/claude-code/events.js';
import { Recorder } from '../../../providers/external/recorder.js';

test.each([
  ['rejected', 429, { kind: 'limited', retryAfterMs: expect.closeTo(7_200_000, -6) }],
  ['allowed_warning', 429, { kind: 'limited' }],
  ['rejected', 500, { kind: 'failing' }],
])('with a subscription that is %s, HTTP %i is %j', async (status, httpStatus, trouble) => {
  const events = new ClaudeEvents(new Recorder({ report() {}, cwd: '.', protectedFolders: [] }, 'claude-code'), {
    settings: {},
  });
  events.receive({ type: 'rate_limit_event', rate_limit_info: { status, resetsAt: Date.now() / 1000 + 7200 } });
  events.receive({ type: 'result', subtype: 'success', is_error: true, result: 'No.', api_error_status: httpStatus });
  expect((await events.ended.promise).trouble).toEqual(trouble);
});
