import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { CLI } from '../../support/cli.js';

/** Starts the built server in a project, with the official client at the other end. */
export async function connect({ cwd, home }, args: string[], options = {}) {
  const { name = 'test', era = 'legacy', roots, env, entry = [CLI, 'mcp'] } = options;
  const client = new Client(
    { name, version: '1' },
    { capabilities: roots ? { roots: {} } : {}, versionNegotiation: { mode: era === 'modern' ? 'auto' : 'legacy' } },
  );
  if (roots)
    client.setRequestHandler('roots/list', () => ({ roots: roots.map((path) => ({ uri: pathToFileURL(path).href })) }));
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [...entry, ...args],
    cwd,
    env: { PATH: `${home}/bin`, HOME: home, ...env },
    stderr: 'ignore',
  });
  onTestFinished(() => client.close());
  await client.connect(transport);

  const call = async (name: string, args: object = {}, request = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: args }, request);
    const texts = content.map(({ text }) => text);
    return { texts, text: texts.join('\n'), isError };
  };
  const subagentTool = async () => (await client.listTools()).tools.find(({ name }) => name === 'subagent');
  return { client, transport, call, subagentTool };
}

export const task = (prompt: string, more = {}) => ({ description: prompt, prompt, ...more });
