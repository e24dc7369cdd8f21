// Runs in a thread of its own, so that its work does not hold up the supervisor that is being measured.
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readBody } from 'node:stream/consumers';
import { parentPort, workerData } from 'node:worker_threads';

export interface Script {
  /** The child is told to fetch this twice, and must send it back. */
  page: string;
  /** The text of every reply. */
  chunks: string[];
}

const { page, chunks } = workerData as Script;
const TOOL_CALLS = 2;

const event = (delta: object, finish_reason?: string, usage?: object): string =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`;
const TEXT = chunks.map((content) => event({ content }));

function ending(step: number, url: string, inputBytes: number): string {
  const call = { index: 0, id: `call_${step}`, function: { name: 'fetch_page', arguments: JSON.stringify({ url }) } };
  const usage = { prompt_tokens: Math.ceil(inputBytes / 4), completion_tokens: chunks.length };
  const last = step < TOOL_CALLS ? event({ tool_calls: [call] }, 'tool_calls', usage) : event({}, 'stop', usage);
  return `${last}data: [DONE]\n\n`;
}

/** Spreads the chunks evenly over the call's time. */
function trickle(response: ServerResponse, callMs: number, end: string): void {
  const began = performance.now();
  let sent = 0;
  const timer = setInterval(() => {
    const due = Math.max(sent + 1, Math.floor(((performance.now() - began) / callMs) * TEXT.length));
    const text = TEXT.slice(sent, due).join('');
    sent = due;
    if (sent < TEXT.length && !response.destroyed) return void response.write(text);
    clearInterval(timer);
    response.end(text + end);
  }, callMs / TEXT.length);
}

/** A model's name is the time that each of its calls takes. */
const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  if (request.method === 'GET') return void response.end(page);
  readBody(request)
    .then((body) => {
      const { model, messages } = JSON.parse(body) as { model: string; messages: { role: string; content: string }[] };
      const results = messages.filter(({ role }) => role === 'tool');
      const wrong = results.find(({ content }) => content !== page);
      if (wrong) return void response.writeHead(400).end(`The tool gave: ${wrong.content}`);
      const end = ending(results.length, `http://${request.headers.host}/${results.length}`, body.length);
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      if (Number(model) > 0) trickle(response, Number(model), end);
      else response.end(TEXT.join('') + end);
    })
    .catch(() => response.destroy());
});
server.listen({ port: 0, host: '127.0.0.1', backlog: 16_384 }, () =>
  parentPort?.postMessage((server.address() as AddressInfo).port),
);
