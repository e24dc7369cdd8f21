import type { Tool } from '../../contract/tool.js';

const fetchPage: Tool<{ url: string }> = {
  name: 'fetch_page',
  description: 'Gives the text at an address.',
  parameters: { type: 'object', properties: { url: { type: 'string' } }, required: ['url'] },
  readOnly: true,
  execute: async ({ url }) => (await fetch(url)).text(),
};

export default [fetchPage];
