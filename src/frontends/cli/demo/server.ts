import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readBody } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { migrationMove } from './migration-script.js';
import { nextMove } from './script.js';

interface ChatMessage {
  role: string;
  content: string | { text?: string }[] | null;
}

const textOf = ({ content }: ChatMessage): string =>
  typeof content === 'string' ? content : (content ?? []).map(({ text }) => text).join('\n');

/** Gives the scripted model's address. The server does not keep this process alive. */
export async function serveScript(): Promise<string> {
  const server = createServer((request, response) => {
    readBody(request)
      .then((body) => answer(body, response))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  server.unref().on('connection', (socket) => socket.unref());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
}

async function answer(body: string, response: ServerResponse): Promise<void> {
  const { messages } = JSON.parse(body) as { messages: ChatMessage[] };
  const input = messages.findLastIndex(({ role }) => role === 'user');
  const resultsFrom = (start: number): string[] =>
    messages
      .slice(start)
      .filter(({ role }) => role === 'tool')
      .map(textOf);
  const situation = {
    prompt: textOf(messages[input] as ChatMessage),
    results: resultsFrom(input),
    seen: resultsFrom(0),
  };
  const { text, call } = migrationMove(situation) ?? nextMove(situation);

  const send = (chunk: object): boolean => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  await setTimeout(150 + (body.length % 200));
  for (const content of text.match(/\S+\s*/g) ?? []) {
    send({ choices: [{ index: 0, delta: { content } }] });
    await setTimeout(15);
  }
  const tool_calls = call && [
    {
      index: 0,
      id: `call_${messages.length}`,
      type: 'function',
      function: { name: call[0], arguments: JSON.stringify(call[1]) },
    },
  ];
  send({ choices: [{ index: 0, delta: { tool_calls }, finish_reason: call ? 'tool_calls' : 'stop' }] });
  const tokens = (written: string): number => Math.ceil(written.length / 4);
  send({
    choices: [],
    usage: { prompt_tokens: tokens(body), completion_tokens: tokens(JSON.stringify([text, call])) },
  });
  response.end('data: [DONE]\n\n');
}
