import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { geminiEvents, readGemini, readResponses, responsesEvents } from './mock-agent-wire.js';
import { anthropicEvents, type MockReply, openAiEvents, readRequest } from './mock-wire.js';

const APIS = {
  anthropic: { path: '/messages', read: readRequest, events: anthropicEvents },
  responses: { path: '/responses', read: readResponses, events: responsesEvents },
  gemini: { path: 'GenerateContent', read: readGemini, events: geminiEvents },
  'openai-chat': { path: '', read: readRequest, events: openAiEvents },
};

export interface MockRequest {
  raw: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into either vendor's body as they please
  body: any;
  path: string;
  headers: IncomingHttpHeaders;
  api: keyof typeof APIS;
  system: string;
  /** The last user message that is not tool results. */
  prompt: string;
  firstPrompt: string;
  tools: string[];
  /** The tool results that the request ends with. */
  results: string[];
  /** How many assistant messages came before. */
  step: number;
  maxTokens: number | undefined;
  /** Resolves once the response has ended, or its connection was closed. */
  closed: Promise<void>;
}

export interface MockUsage {
  /** All input, cached or not. */
  input: number;
  output: number;
  cached?: number;
}

export interface MockAnswer {
  text?: string;
  /** The text, one event a piece. */
  chunks?: string[];
  reasoning?: string;
  /** A string as `args` is sent as it is. */
  calls?: { name: string; args?: object | string; id?: string }[];
  finish?: 'stop' | 'length' | 'refusal';
  /** By default, four bytes a token of the real request and reply. With null, none is sent. */
  usage?: MockUsage | null;
  status?: number;
  headers?: Record<string, string>;
  /** A message, or the vendor's error object. With a `status` it is the body; without, it follows the text. */
  error?: string | object;
  /** After the text: stay silent, destroy the socket, or end with no finish reason. */
  then?: 'hang' | 'cut' | 'end';
  /** After the text, holds the rest back until this resolves. */
  until?: Promise<unknown>;
  /** Sends the text's events a moment apart, and is told of each that was sent before the client hung up. */
  trickle?(event: string): void;
  /** While it hangs or holds back, sends a comment this often. */
  keepAliveMs?: number;
  /** The whole body, in place of all the above. */
  raw?: string;
}

export interface MockModel {
  /** A `baseUrl`, for either API. */
  url: string;
  requests: MockRequest[];
  close(): Promise<void>;
}

export type MockScript = (request: MockRequest) => string | MockAnswer | Promise<string | MockAnswer>;

/** A scripted model on loopback that streams OpenAI chat completions and responses, Anthropic messages and Gemini. */
export async function startMockModel(script: MockScript, otherRoutes?): Promise<MockModel> {
  const requests: MockRequest[] = [];
  const server = createServer({ keepAliveTimeout: 60_000 }, async (incoming, response) => {
    if (otherRoutes && (await otherRoutes(incoming, response))) return;
    const closed = new Promise<void>((resolve) => response.once('close', resolve));
    try {
      const { url: path = '', headers } = incoming;
      const raw = await readText(incoming);
      const body = JSON.parse(raw);
      const api = Object.keys(APIS).find((name) => path.includes(APIS[name].path)) as keyof typeof APIS;
      const request: MockRequest = { raw, body, path, headers, api, closed, ...APIS[api].read(body) };
      requests.push(request);
      const answer = await script(request);
      await respond(request, typeof answer === 'string' ? { text: answer } : answer, response);
    } catch (error) {
      if (!response.headersSent) response.writeHead(400);
      response.end(JSON.stringify({ error: { message: `The mock model failed: ${error}` } }));
    }
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** A script as `mockBatches` wants it. It keeps to a request's limit on output, as a vendor does. */
export const inBatches = (script) => (body, api) => {
  const request = { raw: JSON.stringify(body), body, api, ...APIS[api].read(body) };
  const given = script(request);
  if (given.status || given.isExpired) return given;
  const reply = toReply(request, typeof given === 'string' ? { text: given } : given);
  const limit = request.maxTokens ?? Number.POSITIVE_INFINITY;
  return reply.usage.output > limit
    ? { ...reply, calls: [], finish: 'length', usage: { ...reply.usage, output: limit } }
    : reply;
};

async function respond(request: MockRequest, answer: MockAnswer, response: ServerResponse): Promise<void> {
  const { status = 200, error = `Mock error ${status}` } = answer;
  const failure = JSON.stringify({ type: 'error', error: typeof error === 'string' ? { message: error } : error });
  const type = status === 200 ? 'text/event-stream' : 'application/json';
  response.writeHead(status, { 'content-type': type, ...answer.headers });
  if (answer.raw !== undefined || status !== 200) return void response.end(answer.raw ?? failure);

  const isAnthropic = request.api === 'anthropic';
  const { text, rest } = APIS[request.api].events(toReply(request, answer));
  for (const events of answer.trickle ? text : [text.join('')]) {
    if (response.destroyed) return;
    answer.trickle?.(events);
    await new Promise((resolve) => response.write(events, resolve));
    if (answer.trickle) await setTimeout(2);
  }
  if (answer.keepAliveMs) {
    const timer = setInterval(() => response.write(': alive\n\n'), answer.keepAliveMs);
    void request.closed.then(() => clearInterval(timer));
    response.once('prefinish', () => clearInterval(timer));
  }
  await answer.until;
  if (answer.error) response.end(`${isAnthropic ? 'event: error\n' : ''}data: ${failure}\n\n`);
  else if (answer.then === 'cut') response.destroy();
  else if (answer.then === 'end') response.end();
  else if (answer.then !== 'hang') response.end(rest.join(''));
}

/** A count close to a power of two looks like a prompt that was cut, and draws a request that no script expects. */
function unlikeAWindow(tokens: number): number {
  const window = 2 ** Math.round(Math.log2(tokens));
  return window >= 1024 && tokens >= window - 1 ? Math.max(tokens, window + 4) : tokens;
}

function toReply({ raw, step }: MockRequest, answer: MockAnswer): MockReply {
  const chunks = answer.chunks ?? (answer.text ? [answer.text] : []);
  const calls = (answer.calls ?? []).map(({ name, args = {}, id }, index) => ({
    id: id ?? `call_${step}_${index}`,
    name,
    args: typeof args === 'string' ? args : JSON.stringify(args),
  }));
  const tokens = (text: string) => Math.ceil(Buffer.byteLength(text) / 4);
  const written = chunks.join('') + calls.map(({ name, args }) => name + args).join('');
  const { usage = { input: unlikeAWindow(tokens(raw)), output: tokens(written) } } = answer;
  return { ...answer, chunks, calls, usage };
}
