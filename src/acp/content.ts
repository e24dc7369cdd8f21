import { type ContentBlock, type McpServer, RequestError } from '@agentclientprotocol/sdk';
import type { McpServerConfig } from '../config/schema.js';
import type { InputBlock } from '../contract/message.js';

export function toInput(block: ContentBlock): InputBlock {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text };
    case 'image':
      return { type: 'image', mediaType: block.mimeType, data: block.data };
    case 'resource_link':
      return { type: 'text', text: `[${block.name}](${block.uri})` };
    case 'resource': {
      const { resource } = block;
      if ('text' in resource)
        return { type: 'text', text: `<attached uri=${JSON.stringify(resource.uri)}>\n${resource.text}\n</attached>` };
      if (resource.mimeType?.startsWith('image/'))
        return { type: 'image', mediaType: resource.mimeType, data: resource.blob };
      throw RequestError.invalidParams(undefined, `${resource.uri} is neither text nor an image`);
    }
    default:
      throw RequestError.invalidParams(undefined, `Offshoot takes no ${block.type}`);
  }
}

export const toContent = (block: InputBlock): ContentBlock =>
  block.type === 'text' ? block : { type: 'image', mimeType: block.mediaType, data: block.data };

const toRecord = (pairs: { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

export function toMcpServers(servers: McpServer[]): Record<string, McpServerConfig> {
  const entries = servers.map((server): [string, McpServerConfig] => [
    server.name,
    'command' in server
      ? { command: server.command, args: server.args, env: toRecord(server.env) }
      : { type: server.type, url: server.url, headers: toRecord(server.headers) },
  ]);
  return Object.fromEntries(entries);
}
