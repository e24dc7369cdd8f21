import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, it, onTestFinished } from 'vitest';
import { bridge } from '../../../providers/acp/bridge.js';
import { mayCall } from '../../../providers/acp/permissions.js';
import { reportTool } from '../../../src/runtime/served-tools/definitions.js';
import { temporaryFolder } from '../../support/runtime.js';
import { eventually } from '../../support/script.js';

/** A bridge whose one tool answers only once its caller has given up. */
async function open() {
  const over = new AbortController();
  onTestFinished(() => over.abort());
  const calls = [];
  const serve = async (_name, args, { lost }) => {
    calls.push(lost);
    if (args.message === 'hold') await once(lost, 'abort');
    return { content: args.message };
  };
  const { command, args, env } = await bridge({ tools: [reportTool()], serve, over: over.signal }, temporaryFolder());
  return { command, args, env: Object.fromEntries(env.map(({ name, value }) => [name, value])), calls, over };
}

it('serves the official client, passes on that it gave up, and ends with the turn', async () => {
  const { calls, over, ...server } = await open();
  const client = new Client({ name: 'agent', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(new StdioClientTransport(server));
  const report = (message, signal?) => client.callTool({ name: 'report', arguments: { message } }, { signal });
  expect((await client.listTools()).tools).toMatchObject([{ name: 'report' }]);

  const cancel = new AbortController();
  const held = report('hold', cancel.signal).catch(() => {});
  expect(await report('é')).toMatchObject({ content: [{ text: 'é' }] });
  cancel.abort();
  await held;
  await eventually(() => expect(calls.map(({ aborted }) => aborted)).toEqual([true, false]));

  const closed = new Promise((onclose) => Object.assign(client, { onclose }));
  over.abort();
  await closed;
});

it("serves nobody with another child's password", async () => {
  const [ours, theirs] = [await open(), await open()];
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'report', arguments: { message: 'x' } } };
  const socket = connect(ours.env.OFFSHOOT_BRIDGE);
  socket.write(`${theirs.env.OFFSHOOT_BRIDGE_PASS}\n${JSON.stringify(call)}\n`);
  expect([await text(socket), ours.calls]).toEqual(['', []]);
});

it.each([
  ['subagents_report', true],
  ['mcp__subagents__report', true],
  ['report (subagents MCP Server)', true],
  ['mcp__github__report', false],
  ['subagents_report; rm -r .', false],
])('an agent that asks whether it may call %j is told %s', (title, isAllowed) => {
  const job = { policy: { sandbox: 'read-only' }, delegation: { tools: [reportTool()] } };
  expect(mayCall({ toolCallId: '1', kind: 'other', title }, job)).toBe(isAllowed);
});

it('goes on after lines that are not MCP, and passes on that its agent has gone', async () => {
  const { env, calls } = await open();
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'report', arguments: { message: 'hold' } },
  };
  const noise = ['no JSON', '{}', '{"id":7}', '{"jsonrpc":"2.0","id":8,"method":"tools/call"}'];
  const socket = connect(env.OFFSHOOT_BRIDGE);
  socket.write([env.OFFSHOOT_BRIDGE_PASS, ...noise, JSON.stringify(call), ''].join('\n'));
  await eventually(() => expect(calls).toHaveLength(1));
  socket.destroy();
  await eventually(() => expect(calls[0].aborted).toBe(true));
});
