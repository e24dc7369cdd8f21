import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { McpServerStdio } from '@agentclientprotocol/sdk';
import type { JSONRPCMessage } from '@modelcontextprotocol/server';
import { parseObject } from '../../src/models/schema/json-in-text.js';
import { onAbort } from '../../src/util/abort.js';
import { onLines } from '../../src/util/lines.js';
import { type Delegation, SERVER_NAME } from '../external/delegation.js';

/** Below the sizes at which the agents that we know shorten a result. */
const MAX_RESULT_BYTES = 20_000;
const MAX_MESSAGE_CHARS = 16_000_000;

/** It needs no file of ours, which a confined agent could not see. */
const RELAY =
  'const e=process.env,s=net.connect(e.OFFSHOOT_BRIDGE);s.write(e.OFFSHOOT_BRIDGE_PASS+os.EOL);' +
  'process.stdin.pipe(s).pipe(process.stdout);s.on("close",()=>process.exit())';

/**
 * Gives an ACP agent a child's tools, as the one kind of MCP server that every agent takes: a command. That command
 * only relays to a socket of this child's own, where a connection must open with a password that no other child has.
 */
export async function bridge(delegation: Delegation, scratch: string): Promise<McpServerStdio> {
  const password = randomUUID();
  const path = process.platform === 'win32' ? `\\\\.\\pipe\\offshoot-${randomUUID()}` : join(scratch, 'mcp');
  const server = createServer((socket) => void serveSocket(socket, delegation, password));
  await once(server.listen({ path, exclusive: true }), 'listening');
  onAbort(delegation.over, () => server.close());
  const env = [
    { name: 'OFFSHOOT_BRIDGE', value: path },
    { name: 'OFFSHOOT_BRIDGE_PASS', value: password },
  ];
  return { name: SERVER_NAME, command: process.execPath, args: ['-e', RELAY], env };
}

async function serveSocket(socket: Socket, delegation: Delegation, password: string): Promise<void> {
  onAbort(delegation.over, () => socket.destroy());
  socket.on('error', () => {});
  const { serveTools } = await import('../external/mcp.js');
  const tools = await serveTools(delegation, MAX_RESULT_BYTES);
  tools.onmessage = (message): void => void socket.write(`${JSON.stringify(message)}\n`);
  socket.on('close', () => void tools.close());

  let isAdmitted = false;
  const receive = (line: string, isCut: boolean): void => {
    if (socket.destroyed) return;
    if (isAdmitted && !isCut) void tools.send((parseObject(line) ?? {}) as JSONRPCMessage);
    else if (line.trim() === password) isAdmitted = true;
    else socket.destroy();
  };
  onLines(socket, receive, MAX_MESSAGE_CHARS);
}
