// Runs in a thread of its own, so that its work does not hold up the supervisor that is being measured.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readBody } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';

export interface Script {
  delayMs: number;
  /** The child is told to read each, and must send back `content`. */
  files: string[];
  content: string;
  /** The answer. */
  chunks: string[];
}

const { delayMs, files, content, chunks } = workerData as Script;

const event = (fields: object): string => `data: ${JSON.stringify(fields)}\n\n`;

function stream(deltas: object[], finish_reason: string): Buffer {
  const usage = { prompt_tokens: 100, completion_tokens: deltas.length };
  const parts = deltas.map((delta) => event({ choices: [{ index: 0, delta }] }));
  return Buffer.from(
    `${parts.join('')}${event({ choices: [{ index: 0, delta: {}, finish_reason }], usage })}data: [DONE]\n\n`,
  );
}

const REPLIES = [
  ...files.map((path, step) => {
    const call = { name: 'read_file', arguments: JSON.stringify({ path }) };
    return stream([{ tool_calls: [{ index: 0, id: `call_${step}`, type: 'function', function: call }] }], 'tool_calls');
  }),
  stream(
    chunks.map((content) => ({ content })),
    'stop',
  ),
];

const server = createServer((request, response) => {
  readBody(request)
    .then(async (body) => {
      const { messages } = JSON.parse(body) as { messages: { role: string; content: string }[] };
      const results = messages.filter(({ role }) => role === 'tool');
      const wrong = results.find((result) => !result.content.includes(content));
      if (wrong) return void response.writeHead(400).end(`The tool gave: ${wrong.content}`);
      if (delayMs > 0) await setTimeout(delayMs);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(REPLIES[results.length]);
    })
    .catch(() => response.destroy());
});
server.listen(0, '127.0.0.1', () => parentPort?.postMessage((server.address() as AddressInfo).port));
