import { JSONRPCClient, type JSONRPCRequest, type JSONRPCResponse, JSONRPCServer } from 'json-rpc-2.0';
import type { AgentStdio } from './stdio.js';

export interface RpcHandlers<Notification> {
  /** Our answer to each request that we know. Any other gets "method not found". */
  answers?: Record<string, object | ((params: never) => Promise<object>)>;
  onNotification?(notification: Notification): void;
}

export interface Rpc {
  request<Result>(method: string, params?: object): Promise<Result>;
  notify(method: string): void;
}

/** JSON-RPC over an agent's standard input and output. Notifications are handled at once, in their order. */
export function connectRpc<Notification>(stdio: AgentStdio, handlers: RpcHandlers<Notification> = {}): Rpc {
  const client = new JSONRPCClient((message) => stdio.send(message));
  const server = new JSONRPCServer();
  for (const [method, answer] of Object.entries(handlers.answers ?? {}))
    server.addMethod(method, (params) => (typeof answer === 'function' ? answer(params as never) : answer));

  stdio.listen((received) => {
    // Codex leaves the version out.
    const message: object = { ...received, jsonrpc: '2.0' };
    if (!('method' in message)) client.receive(message as JSONRPCResponse);
    else if (!('id' in message)) handlers.onNotification?.(message as Notification);
    else server.receive(message as JSONRPCRequest).then((response) => response && stdio.send(response));
  });
  return {
    request: async (method, params) => client.request(method, params),
    notify: (method) => client.notify(method, undefined),
  };
}
