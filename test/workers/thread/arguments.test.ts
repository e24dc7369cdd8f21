import { expect, it } from 'vitest';
import { call, setUp } from '../../support/runtime.js';

const TOOLS = `
import { z } from ${JSON.stringify(import.meta.resolve('zod'))};
const tool = (name, parameters) => ({ name, description: '', parameters, execute: (args) => ({ ran: args }) });
const properties = { ids: { type: 'array', items: { type: 'integer' } }, limit: { type: 'integer' }, note: { type: 'string' } };
export default [
  tool('plain', { type: 'object', properties, required: ['ids'] }),
  tool('typed', z.object({ ids: z.array(z.int()), limit: z.int().default(5) })),
  tool('unreadable', { type: 'object', properties: { ids: { $ref: 'https://example.com/ids.json' } } }),
];`;

it.each([
  ['plain', { ids: '[1, "2"]', limit: '', note: '' }, '{"ran":{"ids":[1,2],"note":""}}'],
  ['plain', JSON.stringify('{"ids":[1]}'), '{"ran":{"ids":[1]}}'],
  ['plain', { ids: ['one'] }, 'The arguments do not match the schema: ids.0: must be integer'],
  ['plain', {}, 'The arguments do not match the schema: ids: is required'],
  ['typed', { ids: '[1]', limit: null }, '{"ran":{"ids":[1],"limit":5}}'],
  ['unreadable', { ids: '[1]' }, '{"ran":{"ids":"[1]"}}'],
  ['grep', { pattern: 'HELLO', path: '', glob: null, ignore_case: 'True' }, 'a.txt:1:hello'],
])('%s called with %j gives %s', async (name, args, output) => {
  const files = { 'tools.mjs': TOOLS, 'a.txt': 'hello' };
  const { run } = await setUp(({ results }) => results[0] ?? call(name, args), { files, tools: ['tools.mjs'] });
  expect((await run('x')).output).toContain(output);
});
