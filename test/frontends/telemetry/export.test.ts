import { once } from 'node:events';
import { createServer } from 'node:http';
import { PassThrough, Readable, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import * as acp from '@agentclientprotocol/sdk';
import { describe, expect, it, onTestFinished } from 'vitest';
import { project } from '../../support/cli.js';
import { startMockModel } from '../../support/mock-model.js';
import { call } from '../../support/runtime.js';

/** Makes every OpenTelemetry package look as if it were not installed. */
const HIDE = {
  'hide.mjs': "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
  'hooks.mjs': "export const resolve = (name, from, next) => next(name.replace('@opentelemetry/', '@absent/'), from);",
};

async function setUp(status = 200) {
  const received = [];
  const collector = createServer(async (request, response) => {
    received.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    response.writeHead(status).end();
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  const model = await startMockModel(({ step }) => (step === 0 ? call('glob', { pattern: '*' }) : 'ok'));
  onTestFinished(() => Promise.all([collector.close(), model.close()]));
  const work = project(HIDE);
  const endpoint = `http://127.0.0.1:${collector.address().port}`;
  const run = (env = {}) =>
    work.run(['run', '-p', 'a private prompt', '--model', 'mock', '--base-url', model.url], {
      env: { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, ...env },
    });
  const serve = (command) =>
    work.start([command, '--model', 'mock', '--base-url', model.url], {
      input: null,
      env: { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint },
    });
  return { run, serve, cwd: work.cwd, received, hidden: { NODE_OPTIONS: `--import ${work.cwd}/hide.mjs` } };
}

describe('exporting from the command line', () => {
  it('sends protobuf to the standard endpoint before it exits, with no prompt text', async () => {
    const { run, received } = await setUp();
    expect((await run({ OTEL_EXPORTER_OTLP_HEADERS: 'x-team=blue' })).status).toBe(0);
    expect(received[0]).toMatchObject({
      url: '/v1/traces',
      headers: { 'content-type': 'application/x-protobuf', 'x-team': 'blue' },
    });
    const bytes = received.map(({ body }) => body).join('');
    for (const text of ['service.name', 'invoke_agent', 'chat mock', 'execute_tool glob'])
      expect(bytes).toContain(text);
    expect(bytes).not.toContain('private');
  });

  it('traces the children of an MCP client', async () => {
    const { serve, received } = await setUp();
    const server = serve('mcp');
    const send = (message) => server.process.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    const clientInfo = { name: 'test', version: '1' };
    send({ id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } });
    await server.printed('serverInfo');
    send({ id: 2, method: 'tools/call', params: { name: 'subagent', arguments: { description: 'x', prompt: 'x' } } });
    await server.printed('subagent-result');
    server.process.stdin.end();
    await server.done;
    expect(received.map(({ body }) => body).join('')).toContain('execute_tool glob');
  });

  it('traces each session of an editor', async () => {
    const { serve, cwd, received } = await setUp();
    const server = serve('acp');
    const { stdin, stdout } = server.process;
    const { agent } = acp
      .client({ name: 'editor' })
      .connect(acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout.pipe(new PassThrough()))));
    await agent.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
    for (const text of ['first', 'second']) {
      const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] });
      await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
    }
    stdin.end();
    await server.done;
    expect(
      received
        .map(({ body }) => body)
        .join('')
        .match(/execute_tool glob/g),
    ).toHaveLength(2);
  });

  it('sends JSON under TRACEPARENT, with the service name and content that the variables ask for', async () => {
    const { run, received } = await setUp();
    const [traceId, spanId] = ['a'.repeat(32), 'b'.repeat(16)];
    await run({
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_SERVICE_NAME: 'nightly',
      OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'True',
      TRACEPARENT: `00-${traceId}-${spanId}-01`,
    });
    const batches = received.flatMap(({ body }) => JSON.parse(body).resourceSpans);
    const spans = batches.flatMap(({ scopeSpans }) => scopeSpans[0].spans);
    expect(batches[0].resource.attributes).toContainEqual({ key: 'service.name', value: { stringValue: 'nightly' } });
    expect(spans.map((span) => span.traceId)).toEqual(Array(4).fill(traceId));
    expect(spans.at(-1)).toMatchObject({ name: 'invoke_agent', parentSpanId: spanId });
    expect(JSON.stringify(spans.at(-1))).toContain('a private prompt');
  });

  it('names the packages to install, and still runs', async () => {
    const { run, hidden } = await setUp();
    expect(await run(hidden)).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/npm install @opentelemetry\/api .*exporter-trace-otlp-proto/),
    });
  });

  it.each([{ OTEL_EXPORTER_OTLP_ENDPOINT: '' }, { OTEL_SDK_DISABLED: 'true' }, { OTEL_TRACES_EXPORTER: 'none' }])(
    'needs no package and says nothing with %o',
    async (env) => {
      const { run, hidden } = await setUp();
      expect(await run({ ...hidden, ...env })).toMatchObject({
        status: 0,
        stderr: expect.not.stringContaining('traces'),
      });
    },
  );

  it('warns of spans that a full queue dropped, and of none otherwise', async () => {
    const { run } = await setUp();
    expect((await run()).stderr).not.toContain('Traces');
    // A queue with no room drops them however quick the collector is.
    expect((await run({ OTEL_BSP_MAX_QUEUE_SIZE: '0' })).stderr).toContain('4 spans found the queue full');
  });

  it('warns of a collector that refuses, and of a protocol that it lacks', async () => {
    const { run } = await setUp(400);
    expect(await run()).toMatchObject({ status: 0, stderr: expect.stringContaining('Traces were lost') });
    expect((await run({ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' })).stderr).toContain('http/protobuf or http/json');
  });
});
