import type { JSONRPCMessage } from '@modelcontextprotocol/server';
import type { Delegation } from '../external/delegation.js';

/** It moves a result of over 50,000 characters to a file. */
const MAX_RESULT_BYTES = 40_000;

type Relay = (message: object) => Promise<object>;

/**
 * Its control channel carries MCP for a server that lives in our process. Each message needs one response, even a
 * notification, and the server can send nothing else. A request that it cancels gets none, as MCP has it.
 */
export async function relayMcp(delegation: Delegation): Promise<Relay> {
  const { serveTools } = await import('../external/mcp.js');
  const tools = await serveTools(delegation, MAX_RESULT_BYTES);
  const waiting = new Map<unknown, (response: object) => void>();
  tools.onmessage = (message): void => {
    if ('method' in message) return;
    waiting.get(message.id)?.(message);
    waiting.delete(message.id);
  };
  return (message) =>
    new Promise((respond) => {
      if ('id' in message && 'method' in message) waiting.set(message.id, respond);
      else respond({ jsonrpc: '2.0', id: 0, result: {} });
      void tools.send(message as JSONRPCMessage);
    });
}
