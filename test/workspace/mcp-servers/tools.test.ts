import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { open, project } from '../../support/workspace.js';

afterEach(() => vi.unstubAllEnvs());

const script = join(import.meta.dirname, 'mcp-server.mjs');
const stdio = { command: process.execPath, args: [script] };
const variable = (name: string) => `\${${name}}`;

async function serve(port = 0) {
  const server = spawn(process.execPath, [script, String(port)]);
  onTestFinished(() => void server.kill());
  const chosen = Number(String(await once(server.stdout, 'data')));
  const settings = { url: `http://127.0.0.1:${chosen}/mcp`, headers: { authorization: 'Bearer dummy-token' } };
  return { ended: once(server, 'exit').then(() => {}), stop: () => server.kill(), port: chosen, settings };
}

test("a server's tools are offered under its name, on one connection for all", async () => {
  const { workspace, call } = await open(project(), { mcpServers: { test: stdio } });
  expect(workspace.tools({ sandbox: 'read-only' }).slice(3, 5)).toMatchObject([
    { name: 'mcp__test__pid', description: 'Its id', readOnly: true },
    { name: 'mcp__test__env_get', readOnly: false, parameters: { required: ['name'] } },
  ]);
  const answers = await Promise.all(Array.from({ length: 20 }, () => call('mcp__test__pid', {})));
  expect([...new Set(answers.map(({ content }) => content))]).toEqual([expect.stringMatching(/^\d+$/)]);
  expect(await call('mcp__test__env_get', {})).toMatchObject({ isError: true });
  expect((await call('mcp__test__flood', {})).content.length).toBeLessThan(41_000);
});

test("a result's structured data and images reach the model", async () => {
  const { call } = await open(project(), { mcpServers: { test: stdio } });
  expect(await call('mcp__test__chart', {})).toEqual({
    content: 'One order.\n[image/png]\n{"orders":[77]}',
    media: [{ type: 'image', mediaType: 'image/png', data: btoa('\x89PNG\r\n') }],
  });
});

test('a server gets only the variables that it is given, and its keys stay out of results', async () => {
  vi.stubEnv('OTHER_API_KEY', 'SECRET');
  vi.stubEnv('ITS_TOKEN', 'a-dummy-token');
  const env = { TOKEN: variable('ITS_TOKEN'), MODE: variable('UNSET:-plain') };
  const { call } = await open(project(), { mcpServers: { test: { ...stdio, env } } });
  const values = ['OTHER_API_KEY', 'TOKEN', 'MODE'].map((name) => call('mcp__test__env_get', { name }));
  expect((await Promise.all(values)).map(({ content }) => content)).toEqual(['undefined', '[redacted]', 'plain']);
});

test('a server that dies fails its call, and is started again for the next', async () => {
  const { call } = await open(project(), { mcpServers: { test: stdio } });
  const first = await call('mcp__test__pid', {});
  expect(await call('mcp__test__die', {})).toMatchObject({
    isError: true,
    content: expect.stringContaining('status 7'),
  });
  const second = await call('mcp__test__pid', {});
  expect(second.content).toMatch(/^\d+$/);
  expect(second).not.toEqual(first);
});

test('a call ends with its turn, and the connection stays', async () => {
  const { call } = await open(project(), { mcpServers: { test: stdio } });
  const controller = new AbortController();
  const hanging = call('mcp__test__hang', {}, { signal: controller.signal });
  const before = await call('mcp__test__pid', {});
  controller.abort();
  expect(await hanging).toMatchObject({ isError: true });
  expect(await call('mcp__test__pid', {})).toEqual(before);
});

test.each([
  [{ command: 'no-such-program' }, 'ENOENT'],
  [{ command: 'sh', args: ['-c', 'echo no licence >&2; exit 1'] }, 'no licence'],
  [{ ...stdio, env: { A: variable('NOT_SET') } }, 'NOT_SET'],
])('a server that cannot start is refused by name: %j', async (broken, cause) => {
  await expect(open(project(), { mcpServers: { fine: stdio, broken } })).rejects.toMatchObject({
    code: 'INVALID_REQUEST',
    message: expect.stringMatching(`"broken".*${cause}`),
  });
});

test('a server over HTTP gets its headers, and is found again after it dies or restarts', async () => {
  const first = await serve();
  const { call } = await open(project(), { mcpServers: { web: first.settings } });
  expect(await call('mcp__web__die', {})).toMatchObject({ isError: true });
  await first.ended;
  const second = await serve(first.port);
  expect((await call('mcp__web__pid', {})).content).toMatch(/^\d+$/);
  second.stop();
  await second.ended;
  await serve(first.port);
  expect((await call('mcp__web__pid', {})).content).toMatch(/^\d+$/);
});

test('a server with the older HTTP transport is reached with type: sse', async () => {
  const results = {
    initialize: {
      protocolVersion: '2024-11-05',
      capabilities: { tools: {} },
      serverInfo: { name: 'old', version: '1' },
    },
    'tools/list': { tools: [{ name: 'hello', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'Hello.' }] },
  };
  let stream: ServerResponse;
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') {
      stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
      return void stream.write('event: endpoint\ndata: /messages\n\n');
    }
    const { id, method } = await json(request);
    response.writeHead(202).end();
    const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Unknown' } };
    if (id !== undefined)
      stream.write(`event: message\ndata: ${JSON.stringify({ jsonrpc: '2.0', id, ...answer })}\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/sse`;
  const { call } = await open(project(), { mcpServers: { old: { type: 'sse', url } } });
  expect(await call('mcp__old__hello', {})).toEqual({ content: 'Hello.' });
});

test('open connections do not keep an idle program alive', async () => {
  const settings = { cwd: project(), mcpServers: { local: stdio, web: (await serve()).settings } };
  const program = `
    import { resolveConfig } from './dist/src/config/resolve.js';
    import { Processes } from './dist/src/process/processes.js';
    import { openWorkspace } from './dist/src/workspace/workspace.js';
    const workspace = await openWorkspace(resolveConfig(${JSON.stringify(settings)}), new Processes());
    for (const name of ['mcp__local__pid', 'mcp__web__pid']) {
      console.log((await workspace.call({ name, arguments: '{}' }, { signal: new AbortController().signal })).content);
    }`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], {
    timeout: 100_000,
  });
  expect(stdout).toMatch(/^\d+\n\d+\n$/);
});

test("a list sent as a string and a blank are repaired by the tool's schema", async () => {
  const { call } = await open(project(), { mcpServers: { test: stdio } });
  expect(await call('mcp__test__sum', { numbers: '[1, "2"]', start: '' })).toEqual({ content: '3' });
});
