import { describe, expect, test } from 'vitest';
import { connect, FORMATS, sse } from './support.js';

function endingWith(api: string, reason: string, stop_details?: object): string {
  const usage = { input_tokens: 10, output_tokens: 2 };
  if (api === 'openai-chat') {
    const counts = { choices: [], usage: { prompt_tokens: 10, completion_tokens: 2 } };
    return sse({ choices: [{ delta: { content: 'Half' }, finish_reason: reason }] }, counts);
  }
  if (api === 'openai-responses') {
    const response = { incomplete_details: { reason }, usage };
    return sse({ type: 'response.output_text.delta', delta: 'Half' }, { type: 'response.incomplete', response });
  }
  return sse(
    { type: 'message_start', message: { usage } },
    { type: 'message_delta', delta: { stop_reason: reason, stop_details }, usage },
    { type: 'message_stop' },
  );
}

describe.each(FORMATS)('$api $package', (format) => {
  const ending = (reason: string) => connect(format, () => ({ raw: endingWith(format.api, reason) }));

  test.each([
    'network_error',
    'MALFORMED_FUNCTION_CALL',
    'function_call_filter: MALFORMED_FUNCTION_CALL',
    'pause_turn',
    'tool_use',
    'tool_calls',
    'stopped_by_operator',
    'never_heard_of',
  ])('%s, with no call, is broken off and paid for', async (reason) => {
    const failure = await (await ending(reason)).failure();
    expect(failure).toMatchObject({ kind: 'transient', billed: true, usage: { inputTokens: 10, outputTokens: 2 } });
  });

  test.each([
    ['STOP', 'stop'],
    ['eos_token', 'stop'],
    ['end_turn', 'stop'],
    ['MAX_TOKENS', 'length'],
    ['model_context_window_exceeded', 'window'],
  ])('%s is %s', async (reason, finish) => {
    expect(await (await ending(reason)).ask()).toMatchObject({ finish });
  });

  test.each(['sensitive', 'content_filter: PROHIBITED_CONTENT'])('%s is a refusal that says so', async (reason) => {
    expect(await (await ending(reason)).ask()).toMatchObject({ finish: 'refusal', reason });
  });
});

test.each(FORMATS.slice(2))("$api $package: Anthropic's reason for a refusal is kept", async (format) => {
  const details = { type: 'refusal', category: 'cyber', explanation: 'Flagged.' };
  const { ask } = await connect(format, () => ({ raw: endingWith(format.api, 'refusal', details) }));
  expect(await ask()).toMatchObject({ finish: 'refusal', reason: 'cyber: Flagged.' });
});

test('a bad reason is hidden neither by a later `stop` nor by a go-between', async () => {
  const chunk = (choice: object) => ({ choices: [{ delta: {}, ...choice }] });
  for (const raw of [
    sse(chunk({ finish_reason: 'network_error' }), chunk({ finish_reason: 'stop' })),
    sse(chunk({ finish_reason: 'stop', native_finish_reason: 'MALFORMED_FUNCTION_CALL' })),
  ]) {
    expect(await (await connect({}, () => ({ raw }))).failure()).toMatchObject({ kind: 'transient' });
  }
});
