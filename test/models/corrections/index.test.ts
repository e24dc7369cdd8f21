import { describe, expect, test } from 'vitest';
import type { Message } from '../../../src/contract/message.js';
import { connect, FORMATS, user } from '../support.js';

const called: Message[] = [
  user('a'),
  { role: 'assistant', content: [{ type: 'tool-call', id: 'a', name: 'lookup', arguments: '{}' }] },
  { role: 'tool', content: [{ callId: 'a', name: 'lookup', content: 'b' }] },
  user('c'),
];

describe.each([
  [{}, "Use 'max_completion_tokens' instead.", /"max_completion_tokens":50/],
  [{}, "Unexpected role 'user' after role 'tool'", /"assistant","content":"\(empty\)"/],
  [{}, 'Function call is missing a thought_signature', /"thought_signature":"skip_thought_signature_validator"/],
  [{}, 'Extra inputs are not permitted: stream_options', /^(?!.*stream_options)/],
  [{ model: 'anthropic/claude-opus-5' }, 'Extra inputs are not permitted: cache_control', /^(?!.*cache_control)/],
  [{ api: 'openai-responses' }, { message: 'Not with this model', param: 'include' }, /^(?!.*"include")/],
  [{ effort: 'high' }, '"mock" does not support thinking', /^(?!.*effort)/],
])('%j, told %j', (settings, error, corrected) => {
  test('corrects every request that was under way, and the next one passes', async () => {
    const { ask, failure } = await connect(settings, ({ raw }) =>
      corrected.test(raw) ? 'Hi' : { status: 400, error },
    );
    const failures = await Promise.all([1, 2, 3].map(() => failure(called, { outputLimit: 50 })));
    expect(failures).toEqual(Array(3).fill({ kind: 'transient', corrected: true, message: expect.any(String) }));
    expect((await ask(called, { outputLimit: 50 })).finish).toBe('stop');
  });

  test('does not correct a request twice', async () => {
    const { persist, requests } = await connect(settings, () => ({ status: 400, error }));
    await expect(persist(called)).rejects.toMatchObject({ failure: { kind: 'rejected' } });
    expect(requests).toHaveLength(2);
  });
});

describe.each(FORMATS)('$api $package', (format) => {
  const schema = (key: object) => ({ type: 'object', properties: { key }, required: ['key'] });
  const [good, bad] = [schema({ type: 'string', minLength: 1 }), schema({ type: 'string', pattern: 'a+' })];
  const tools = [
    { name: 'good', description: 'Fine.', parameters: good },
    { name: 'bad', description: 'Odd.', parameters: bad },
  ];
  const schemasOf = ({ body }) => body.tools.map((tool) => tool.input_schema ?? (tool.function ?? tool).parameters);

  test.each([
    'tools.1.custom.input_schema: JSON schema is invalid.',
    "Invalid schema for function 'bad': no.",
    'invalid input_schema for tool "bad": json: cannot unmarshal number',
    "Unknown name at 'tools[0].function_declarations[1].parameters.properties[0]'",
    "JSON schema conversion failed:\nPattern must start with '^' and end with '$'",
  ])('only the refused tool is loosened after: %s', async (error) => {
    const script = (request) => (schemasOf(request)[1].properties.key.pattern ? { status: 400, error } : 'Hi');
    const { persist, requests } = await connect(format, script, { system: '', tools });
    await persist();
    expect(requests.map(schemasOf)).toEqual([
      [good, bad],
      [good, schema({ type: 'string' })],
    ]);
    expect(requests[1].raw).toContain(JSON.stringify(JSON.stringify(bad)).slice(1));
  });

  test.each([
    ["Invalid schema for function 'bad': no.", { type: 'object', properties: {}, additionalProperties: true }],
    ['Pattern: failed to parse grammar', schema({ type: 'string' })],
  ])('a server that is never satisfied ends the call: %s', async (error, last) => {
    const { persist, requests } = await connect(format, () => ({ status: 400, error }), { system: '', tools });
    await expect(persist()).rejects.toMatchObject({ failure: { kind: 'rejected' } });
    expect(requests).toHaveLength(3);
    expect(schemasOf(requests[2])[1]).toEqual(last);
  });
});
