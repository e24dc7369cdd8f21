import { once } from 'node:events';
import { createServer, type Server as HttpServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { deferred } from '../../src/util/deferred.js';
import { connectRpc } from '../external/rpc.js';
import type { AgentStdio } from '../external/stdio.js';
import type { AgentSpec, HandshakeResult } from '../external/types.js';
import { Commands } from './commands.js';
import { endpointOf } from './login.js';
import { type CodexTurn, DENIALS, type Notification } from './protocol.js';
import { meetServer } from './server.js';
import { threadOptions } from './thread.js';

/** Runs a turn with a task's own settings, on a stand-in for the model that asks for one command. */
export async function check(stdio: AgentStdio, spec: AgentSpec): Promise<HandshakeResult> {
  const ended = deferred<CodexTurn>();
  const commands = new Commands();
  const rpc = connectRpc<Notification>(stdio, {
    answers: DENIALS,
    onNotification(notification) {
      commands.receive(notification);
      if (notification.method === 'turn/completed') ended.resolve(notification.params.turn);
    },
  });
  const server = await meetServer(rpc, spec.cwd);
  const version = /\/(\S+)/.exec(server.userAgent)?.[1];
  const { login } = endpointOf(spec, server.config, server.account);
  if (!login) return { version, signedOut: true };

  const model = await startStandIn();
  try {
    const base_url = `http://127.0.0.1:${(model.address() as AddressInfo).port}`;
    const provider = { name: 'doctor', base_url, request_max_retries: 0, stream_max_retries: 0 };
    const options = {
      ...(await threadOptions(spec, server, provider)),
      model: 'offshoot-doctor',
      ephemeral: true,
      experimentalRawEvents: true,
    };
    const { thread } = await rpc.request<{ thread: { id: string } }>('thread/start', options);
    await rpc.request('turn/start', { threadId: thread.id, input: [{ type: 'text', text: 'Check.' }] });
    const { error } = await ended.promise;
    if (error) throw new Error(`Codex could not run a turn: ${error.message}`);
    if (!commands.hasRunAny) throw new Error(commands.fault ?? 'Codex could not run a command, and did not say why.');
    return { version, login };
  } finally {
    model.close().closeAllConnections();
  }
}

async function startStandIn(): Promise<HttpServer> {
  const item = { type: 'function_call', call_id: 'check', name: 'exec_command', arguments: '{"cmd":"echo ok"}' };
  let calls = 0;
  const server = createServer((request, response) => {
    const isFirst = request.method === 'POST' && calls++ === 0;
    const events = [
      ...(isFirst ? [{ type: 'response.output_item.done', item }] : []),
      { type: 'response.completed', response: { id: `check-${calls}` } },
    ];
    request.resume().on('end', () => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server;
}
