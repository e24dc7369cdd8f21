import type { MockAnswer, MockRequest, MockUsage } from './mock-model.js';

export interface MockReply extends MockAnswer {
  chunks: string[];
  calls: { id: string; name: string; args: string }[];
  usage: MockUsage | null;
}

/** A reply as server-sent events: those up to the end of its text, and the rest. */
export interface Events {
  text: string[];
  rest: string[];
}

const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).flatMap((block) => block.text ?? []).join('\n');
const halves = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

/** What a request says, in the same words for both APIs. */
export function readRequest(body): Omit<MockRequest, 'raw' | 'body' | 'headers' | 'api' | 'path' | 'closed'> {
  const prompts: string[] = [];
  let results: string[] = [];
  let system = textOf(body.system);
  let step = 0;
  for (const { role, content } of body.messages) {
    if (role === 'system') system = textOf(content);
    if (role === 'tool') results.push(textOf(content));
    if (role === 'assistant') [step, results] = [step + 1, []];
    if (role !== 'user') continue;
    const blocks = Array.isArray(content) ? content.filter(({ type }) => type === 'tool_result') : [];
    results = blocks.map((block) => textOf(block.content));
    if (blocks.length === 0) prompts.push(textOf(content));
  }
  return {
    system,
    prompt: prompts.at(-1) ?? '',
    firstPrompt: prompts[0] ?? '',
    tools: (body.tools ?? []).map((tool) => tool.name ?? tool.function.name),
    results,
    step,
    maxTokens: body.max_tokens ?? body.max_completion_tokens,
  };
}

export function openAiEvents({ chunks, calls, reasoning, finish, usage }: MockReply): Events {
  const event = (fields) => `data: ${JSON.stringify({ id: 'mock', object: 'chat.completion.chunk', ...fields })}\n\n`;
  const delta = (delta, finish_reason: string | null = null) =>
    event({ choices: [{ index: 0, delta, finish_reason }] });
  const text = [delta({ role: 'assistant', content: '' })];
  if (reasoning) text.push(delta({ reasoning_content: reasoning }));
  for (const content of chunks) text.push(delta({ content }));

  const rest = calls.flatMap(({ id, name, args }, index) => [
    delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
    ...halves(args).map((half) => delta({ tool_calls: [{ index, function: { arguments: half } }] })),
  ]);
  const reasons = { stop: calls.length ? 'tool_calls' : 'stop', length: 'length', refusal: 'content_filter' };
  rest.push(delta({}, reasons[finish ?? 'stop']));
  if (usage) {
    const { input, output, cached = 0 } = usage;
    const counts = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
    rest.push(event({ choices: [], usage: { ...counts, prompt_tokens_details: { cached_tokens: cached } } }));
  }
  return { text, rest: [...rest, 'data: [DONE]\n\n'] };
}

export function anthropicEvents({ chunks, calls, reasoning, finish, usage }: MockReply): Events {
  const event = (type: string, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  let blocks = 0;
  const block = (content_block, deltas: object[]) => {
    const index = blocks++;
    return [
      event('content_block_start', { index, content_block }),
      ...deltas.map((delta) => event('content_block_delta', { index, delta })),
      event('content_block_stop', { index }),
    ];
  };

  const cached = usage?.cached ?? 0;
  const input = usage ? { input_tokens: usage.input - cached, cache_read_input_tokens: cached } : undefined;
  // Claude Code merges replies that share an id.
  const id = `msg_${crypto.randomUUID()}`;
  const message = { id, model: 'mock', type: 'message', role: 'assistant', content: [], usage: input };
  const text = [event('message_start', { message })];
  if (reasoning) {
    const deltas = [
      { type: 'thinking_delta', thinking: reasoning },
      { type: 'signature_delta', signature: 'mock-signature' },
    ];
    text.push(...block({ type: 'thinking', thinking: '', signature: '' }, deltas));
  }
  if (chunks.length) {
    const deltas = chunks.map((text) => ({ type: 'text_delta', text }));
    text.push(...block({ type: 'text', text: '' }, deltas));
  }

  const rest = calls.flatMap(({ id, name, args }) =>
    block(
      { type: 'tool_use', id, name, input: {} },
      halves(args).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    ),
  );
  const reasons = { stop: calls.length ? 'tool_use' : 'end_turn', length: 'max_tokens', refusal: 'refusal' };
  const output = usage ? { output_tokens: usage.output } : undefined;
  rest.push(event('message_delta', { delta: { stop_reason: reasons[finish ?? 'stop'] }, usage: output }));
  return { text, rest: [...rest, event('message_stop')] };
}
