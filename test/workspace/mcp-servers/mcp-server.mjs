// A server on the official SDK: over stdio, or over HTTP on the port that it is given.
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { McpServer, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const say = (text) => ({ content: [{ type: 'text', text: String(text) }] });
const server = new McpServer({ name: 'test', version: '1' });
server.registerTool('pid', { description: 'Its id', annotations: { readOnlyHint: true } }, () => say(process.pid));
server.registerTool('env.get', { inputSchema: z.object({ name: z.string() }) }, ({ name }) => say(process.env[name]));
const sum = z.object({ numbers: z.array(z.number()), start: z.number().optional() });
server.registerTool('sum', { inputSchema: sum }, ({ numbers, start = 0 }) =>
  say(numbers.reduce((a, b) => a + b, start)),
);
server.registerTool('flood', {}, () => say('x'.repeat(1e6)));
server.registerTool('hang', {}, () => new Promise(() => {}));
server.registerTool('die', {}, () => process.exit(7));
server.registerTool('chart', {}, () => ({
  content: [...say('One order.').content, { type: 'image', mimeType: 'image/png', data: btoa('\x89PNG\r\n') }],
  structuredContent: { orders: [77] },
}));

const [port] = process.argv.slice(2);
if (port) {
  const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => String(process.pid) });
  await server.connect(transport);
  const http = createServer(async (request, response) => {
    const { method, headers } = request;
    if (headers.authorization !== 'Bearer dummy-token') return response.writeHead(403).end();
    const body = method === 'POST' ? Readable.toWeb(request) : undefined;
    const answer = await transport.handleRequest(
      new Request('http://localhost/', { method, headers, body, duplex: 'half' }),
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  });
  http.listen(Number(port), '127.0.0.1', () => console.log(http.address().port));
} else {
  console.log('A banner\n{"level":"info"}');
  await server.connect(new StdioServerTransport());
}
