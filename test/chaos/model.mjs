import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { WIDTH } from './plan.mjs';

/** A talker ends its answer so if it was told that a turn of its listener was refused. */
const REFUSED = ' and a refusal';

const textOf = ({ content }) =>
  typeof content === 'string' ? content : (content ?? []).map(({ text }) => text).join('\n');
const below = (kind, name) => Array.from({ length: WIDTH }, (_, index) => `${kind} ${name}.${index}`);
const task = (prompt) => ({ description: prompt, prompt });

/** What a child does next: calls, as [name, arguments] pairs, or its answer. A parent's answer lists what it heard. */
function play(messages, step) {
  const [kind, name, fault] = textOf(messages[0]).split(' ');
  const told = messages
    .filter(({ role }) => role !== 'assistant')
    .map(textOf)
    .join('\n');
  const heard = () =>
    `<${name} heard ${told
      .match(/(?<=^<)[\w.]+(?=[ >])/gm)
      ?.sort()
      .join(',')}>`;
  if (kind === 'faulty') return step === 0 ? [['fault', { kind: fault }]] : 'survived';
  if (kind === 'leaf')
    return step === 0
      ? [
          // It lingers, so that kills fall between an effect and its result.
          ['effect', { line: name, lingerMs: 40 }],
          ['meet', {}],
        ]
      : `<${name} ${told.includes('may or may not') ? 'unsure' : 'wrote'}>`;
  if (kind === 'listener') return `<${name}.${textOf(messages.at(-1)).split(' ')[0]}>`;
  if (kind === 'talker' && step === 0) return [['subagent', { ...task(`listener ${name}.0`), continuable: true }]];
  if (kind === 'talker' && step === 1) {
    const [, subagent_id = 'refused'] = /"subagent_id":"(.+?)"/.exec(told) ?? [];
    return ['one', 'two'].map((message) => ['send_message', { subagent_id, message }]);
  }
  if (step > 0) return heard() + (kind === 'talker' && told.includes('HTTP 401') ? REFUSED : '');
  return [
    [
      'fan_out',
      {
        tasks: below(kind === 'nested' ? 'foreground' : 'leaf', name).map(task),
        run_in_background: kind === 'background',
      },
    ],
  ];
}

/**
 * A healthy parent has heard from every child, once. After a refusal a talker may have missed earlier turns of its
 * listener, but never the last: a retry opens that one again.
 */
export function allowedAnswers(prompt) {
  const [kind, name] = prompt.split(' ');
  const heard = (parts) => `<${name} heard ${parts.map((part) => `${name}.${part}`).join(',')}>`;
  if (kind !== 'talker') return [heard(Array.from({ length: WIDTH }, (_, index) => index))];
  const answers = [['0.listener', '0.one'], ['0.listener'], ['0.one'], []].map((earlier) =>
    heard([...earlier, '0.two']),
  );
  return [answers[0], ...answers.map((answer) => answer + REFUSED)];
}

const chunk = (delta, finish_reason = null, usage = undefined) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`;

const OUTAGE_MS = 1500;
const REASONING = 'abc '.repeat(2000);
const tokensIn = (text) => Math.ceil(text.length / 4);

function refuse(response, status, message, headers = {}) {
  response.writeHead(status, headers).end(JSON.stringify({ error: { message } }));
}

/**
 * `nextFault` is asked before each answer, with the number of answers so far. `seen.tokens` is what a vendor would bill.
 * A key that was revoked stays so until `renewKey`.
 */
export async function startModel(nextFault) {
  const seen = { answers: 0, tokens: 0, repaid: [] };
  const furthest = new Map();
  let downUntil = 0;
  let isRevoked = false;
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return;
    const messages = body.messages.filter(({ role }) => role !== 'system');
    const prompt = textOf(messages[0]);
    const step = messages.filter(({ role }) => role === 'assistant').length;
    // A child that asks for a step after it has asked for a later one is paying again for finished work.
    if (step < (furthest.get(prompt) ?? 0) && !request.socket.destroyed) seen.repaid.push(`${prompt} step ${step}`);
    furthest.set(prompt, Math.max(step, furthest.get(prompt) ?? 0));

    const fault = isRevoked || Date.now() < downUntil ? undefined : nextFault(seen.answers);
    if (fault === 'outage') downUntil = Date.now() + OUTAGE_MS;
    if (fault === 'revoked key') isRevoked = true;
    if (isRevoked) return refuse(response, 401, 'Incorrect API key provided');
    if (Date.now() < downUntil) return refuse(response, 503, 'Service unavailable');
    if (fault === '429' || fault === '500')
      return refuse(response, Number(fault), 'Injected', { 'retry-after-ms': '50' });

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const input = tokensIn(JSON.stringify([body.messages, body.tools]));
    if (fault) {
      const [field, text] = fault === 'cut reasoning' ? ['reasoning_content', REASONING] : ['content', 'HALF'];
      seen.tokens += input + tokensIn(text);
      return void response.write(chunk({ [field]: text }), () =>
        fault.startsWith('cut') ? response.destroy() : fault === 'unfinished' && response.end(),
      );
    }
    seen.answers++;
    const answer = play(messages, step);
    const isText = typeof answer === 'string';
    const toCall = ([name, args], index) => ({
      index,
      id: `call_${index}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    });
    const usage = { prompt_tokens: input, completion_tokens: tokensIn(JSON.stringify(answer)) };
    seen.tokens += input + usage.completion_tokens;
    response.write(chunk(isText ? { content: answer } : { tool_calls: answer.map(toCall) }));
    response.end(`${chunk({}, isText ? 'stop' : 'tool_calls', usage)}data: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    seen,
    /** Says whether it had been revoked. */
    renewKey() {
      const wasRevoked = isRevoked;
      isRevoked = false;
      return wasRevoked;
    },
    close: () => server.close().closeAllConnections(),
  };
}
