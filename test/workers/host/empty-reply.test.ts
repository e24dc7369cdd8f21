import { describe, expect, it } from 'vitest';
import { call, setUp } from '../../support/runtime.js';
import { parts } from '../../support/script.js';

const script = parts({
  once: [{}, 'answer'],
  thinks: [{ reasoning: 'Hm.', text: ' \n' }, 'answer'],
  always: [{}],
  reads: [{ text: 'Let me look.', ...call('glob', { pattern: '*' }) }, {}],
  writes: [call('write_file', { path: 'a', content: 'b' }), {}],
});

describe.each(['openai-chat', 'openai-responses', 'anthropic'])('an empty reply, on %s', (api) => {
  it('is asked for again, and is an error the third time, unless the child has changed something', async () => {
    const { run, requestsOf } = await setUp(script, { model: { api }, sandbox: 'workspace-write' });
    const results = await Promise.all(['once', 'thinks', 'always', 'reads', 'writes'].map(run));
    const empty = { stopReason: 'error', diagnostic: expect.stringContaining('empty reply 3 times') };
    expect(results).toMatchObject([
      { stopReason: 'completed', output: 'answer' },
      { stopReason: 'completed', output: 'answer' },
      { ...empty, usage: { steps: 3 } },
      { ...empty, usage: { steps: 4 } },
      { stopReason: 'completed', output: '', artifacts: [{ path: 'a' }] },
    ]);
    expect(requestsOf('once')[1].prompt).toContain('empty');
  });
});
