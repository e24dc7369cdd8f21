// OpenAI's Responses API, with what Codex adds to it, and Gemini's wire format.
import { type Events, type MockReply, readRequest } from './mock-wire.js';

export function readResponses({
  instructions = '',
  input,
  tools = [],
  max_output_tokens,
}): ReturnType<typeof readRequest> {
  const isInstruction = ({ role }) => role === 'developer' || role === 'system';
  const textOf = ({ content = [] }) =>
    [content]
      .flat()
      .map((part) => part.text ?? part)
      .join('\n');
  const messages = input
    .filter((item) => !isInstruction(item))
    .map(({ type, role = 'assistant', content, output }) =>
      type?.endsWith('_output') ? { role: 'tool', content: output } : { role, content },
    )
    .filter(({ role }, index, all) => role !== 'assistant' || all[index - 1]?.role !== role);
  const offered = [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap((tool) => tool.tools ?? tool);
  return readRequest({
    system: [instructions, ...input.filter(isInstruction).map(textOf)].join('\n'),
    max_tokens: max_output_tokens,
    messages,
    tools: offered.map(({ type, name = type }) => ({ name })),
  });
}

/** Codex keeps each MCP server's tools in a namespace, which a script writes as `mcp__server.tool`. */
const namespaced = (name: string) => /^(?<namespace>.+)\.(?<name>.+)$/.exec(name)?.groups ?? { name };

export function responsesEvents({ chunks, calls, reasoning, finish, usage }: MockReply): Events {
  const event = (type: string, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  const id = crypto.randomUUID();
  const message = { type: 'message', role: 'assistant', id: `msg_${id}`, content: [] };
  const text = [event('response.created', { response: { id } })];
  const items: object[] = [];
  if (reasoning) {
    const item = { type: 'reasoning', id: `rs_${id}`, summary: [] };
    const summary = [{ type: 'summary_text', text: reasoning }];
    text.push(event('response.output_item.added', { item }));
    text.push(event('response.output_item.done', { item: { ...item, summary, encrypted_content: 'mock-signature' } }));
  }
  if (finish === 'refusal') {
    items.push({ ...message, content: [{ type: 'refusal', refusal: chunks.join('') }] });
  } else if (chunks.length) {
    text.push(event('response.output_item.added', { item: message }));
    text.push(...chunks.map((delta) => event('response.output_text.delta', { item_id: message.id, delta })));
    items.push({ ...message, content: [{ type: 'output_text', text: chunks.join('') }] });
  }
  for (const { id: call_id, name, args } of calls) {
    // These two take free text, not JSON.
    if (name === 'exec' || name === 'apply_patch') items.push({ type: 'custom_tool_call', call_id, name, input: args });
    else items.push({ type: 'function_call', call_id, ...namespaced(name), arguments: args });
  }

  const counts = usage && {
    input_tokens: usage.input,
    input_tokens_details: { cached_tokens: usage.cached ?? 0 },
    output_tokens: usage.output,
    total_tokens: usage.input + usage.output,
  };
  const response = { id, usage: counts };
  const end =
    finish === 'length'
      ? event('response.incomplete', { response: { ...response, incomplete_details: { reason: 'max_output_tokens' } } })
      : event('response.completed', { response });
  return { text, rest: [...items.map((item) => event('response.output_item.done', { item })), end] };
}

export function readGemini({ systemInstruction, contents, tools = [] }): ReturnType<typeof readRequest> {
  const messages = contents.flatMap(({ role, parts }) =>
    role === 'model'
      ? { role: 'assistant' }
      : parts.map(({ functionResponse, text = '' }) =>
          functionResponse
            ? { role: 'tool', content: Object.values(functionResponse.response).join('\n') }
            : { role, content: text },
        ),
  );
  const declared = tools.flatMap((tool) => tool.functionDeclarations ?? []);
  return readRequest({ system: systemInstruction?.parts, messages, tools: declared });
}

export function geminiEvents({ chunks, calls, finish, usage }: MockReply): Events {
  const event = (parts: object[], finishReason?: string, usageMetadata?: object) =>
    `data: ${JSON.stringify({ candidates: [{ content: { role: 'model', parts }, finishReason }], usageMetadata })}\n\n`;
  const counts = usage && {
    promptTokenCount: usage.input,
    cachedContentTokenCount: usage.cached,
    candidatesTokenCount: usage.output,
    totalTokenCount: usage.input + usage.output,
  };
  const parts = calls.map(({ name, args }) => ({ functionCall: { name, args: JSON.parse(args) } }));
  const reason = { stop: 'STOP', length: 'MAX_TOKENS', refusal: 'SAFETY' }[finish ?? 'stop'];
  return { text: chunks.map((text) => event([{ text }])), rest: [event(parts, reason, counts ?? undefined)] };
}
