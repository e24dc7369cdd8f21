import { type ContentBlock, RequestError } from '@agentclientprotocol/sdk';
import type { InputBlock } from '../../contract/message.js';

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
      if (resource.mimeType === 'application/pdf')
        return { type: 'document', mediaType: resource.mimeType, data: resource.blob };
      throw RequestError.invalidParams(undefined, `${resource.uri} is neither text nor an image nor a PDF`);
    }
    default:
      throw RequestError.invalidParams(undefined, `Offshoot takes no ${block.type}`);
  }
}
