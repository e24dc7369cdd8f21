import { expect, it, onTestFinished, vi } from 'vitest';
import { callTool } from '../../../src/frontends/mcp/tools.js';
import { deferred } from '../../../src/util/deferred.js';

it('sends no progress for a cancelled call, although it has yet to return', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [reply, cancel, notify] = [deferred(), new AbortController(), vi.fn(async () => {})];
  const client = { call: () => reply.promise, counts: () => ({ running: 1, settled: 0 }) };
  const request = { signal: cancel.signal, notify, _meta: { progressToken: 0 } };
  const called = callTool(client, { name: 'subagent', args: {}, patienceMs: 1e6, request, isGone: () => false });
  vi.advanceTimersByTime(1000);
  cancel.abort();
  vi.advanceTimersByTime(60_000);
  reply.resolve({ content: '' });
  await called;
  expect(notify).toHaveBeenCalledTimes(1);
});
