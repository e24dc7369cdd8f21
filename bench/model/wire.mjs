// Replies as bytes. What every answer shares is encoded once, so that the model is never the bottleneck.
import { answerOf, openingOf, WORDS } from '../workload.mjs';

const HEAD = { id: 'chatcmpl-bench', created: 1, model: 'bench' };
const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const chunk = (fields) => data({ ...HEAD, object: 'chat.completion.chunk', ...fields });
const delta = (fields, finish_reason = null) => chunk({ choices: [{ index: 0, delta: fields, finish_reason }] });
const CHUNKS = Buffer.from(WORDS.map((content) => delta({ content })).join(''));

const callId = ({ id, step }, index) => `call_${id.replaceAll('.', '_')}_${step}_${index}`;
const outputTokens = ({ calls }) => calls.length * 20 || 100;

const TRICKLE_CHUNKS = 25;
/** All but the first chunk of a reply that trickles. One that makes calls says something first. */
const [ANSWER_PARTS, REMARK_PARTS] = [
  (index) => WORDS.slice(3 + 4 * index, 7 + 4 * index).join(''),
  () => ' let me see',
].map((textAt) => Array.from({ length: TRICKLE_CHUNKS - 1 }, (_, index) => delta({ content: textAt(index) })));

export function chatReply(move, prompt_tokens, streams, trickles) {
  const completion_tokens = outputTokens(move);
  const usage = { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
  const tool_calls = move.calls.map(({ name, args }, index) => ({
    index,
    id: callId(move, index),
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const isAnswer = tool_calls.length === 0;
  const finish_reason = isAnswer ? 'stop' : 'tool_calls';
  if (!streams) {
    const message = {
      role: 'assistant',
      ...(isAnswer ? { content: move.text ?? answerOf(move.id) } : { content: null, tool_calls }),
    };
    return [
      JSON.stringify({ ...HEAD, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage }),
    ];
  }
  const end = `${delta({}, finish_reason)}${chunk({ choices: [], usage })}data: [DONE]\n\n`;
  if (trickles) {
    const first = delta({
      role: 'assistant',
      content: isAnswer ? openingOf(move.id) + WORDS.slice(0, 3).join('') : 'Now',
    });
    const parts = isAnswer ? ANSWER_PARTS : REMARK_PARTS;
    return [first, ...parts.slice(0, -1), parts.at(-1) + (isAnswer ? '' : delta({ tool_calls })) + end];
  }
  if (!isAnswer) return [delta({ role: 'assistant', tool_calls }) + end];
  return [delta({ role: 'assistant', content: openingOf(move.id) }), CHUNKS, end];
}

/** Anthropic's format, for Claude Code. */
export function messagesReply(move, input_tokens) {
  const event = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;
  const [call] = move.calls;
  const id = callId(move, 0);
  const content_block = call ? { type: 'tool_use', id, name: call.name, input: {} } : { type: 'text', text: '' };
  const deltas = call
    ? [{ type: 'input_json_delta', partial_json: JSON.stringify(call.args) }]
    : [openingOf(move.id), ...WORDS].map((text) => ({ type: 'text_delta', text }));
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'bench', content: [] };
  return [
    event('message_start', { message: { ...message, usage: { input_tokens, output_tokens: 1 } } }),
    event('content_block_start', { index: 0, content_block }),
    deltas.map((delta) => event('content_block_delta', { index: 0, delta })).join(''),
    event('content_block_stop', { index: 0 }),
    event('message_delta', {
      delta: { stop_reason: call ? 'tool_use' : 'end_turn' },
      usage: { output_tokens: outputTokens(move) },
    }),
    event('message_stop'),
  ];
}
