import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult } from '@modelcontextprotocol/client';
import type { Config, McpServerConfig } from '../../config/schema.js';
import { secretsOf } from '../../config/secrets.js';
import { fillVariables } from '../../config/variables.js';
import { invalid } from '../../contract/errors.js';
import { mediaOf } from '../../contract/media.js';
import type { JsonSchema, MediaBlock, ToolOutput } from '../../contract/message.js';
import type { ToolDefinition } from '../../contract/tool.js';
import { normalize } from '../../models/schema/normalize.js';
import { repair } from '../../models/schema/repair.js';
import { withTimeLimit } from '../../models/schema/time-limit.js';
import { networkEnvironment } from '../../process/environment.js';
import type { Processes } from '../../process/processes.js';
import { attempt, messageOf } from '../../util/errors.js';
import { createRedactor, type Redactor } from '../../util/text.js';
import { bounded } from '../tools/output.js';
import { McpServer } from './server.js';
import { httpTransport, SupervisedTransport } from './transports.js';

const MAX_MEDIA = 20;

type Runner = (args: Record<string, unknown>, signal: AbortSignal) => Promise<ToolOutput>;

export interface McpTools {
  definitions: ToolDefinition[];
  find(name: string): Runner | undefined;
  close(): Promise<void>;
}

/** Starts every configured server, and takes its tools as they are now: a child's tools never change. */
export async function openMcpTools(
  config: Config,
  processes: Processes,
  env: Record<string, string>,
): Promise<McpTools> {
  const { editor } = config;
  const redact = createRedactor(secretsOf(config));
  const servers = Object.entries(config.mcpServers).map(([name, written]) => {
    const settings = editor?.servers.includes(name) ? written : withVariables(name, written);
    const { command, args } = settings;
    const options = { args, cwd: config.cwd, env: { ...env, ...networkEnvironment(), ...settings.env } };
    const open = command
      ? () => new SupervisedTransport(() => processes.start({ command, ...options }))
      : () => httpTransport(settings);
    return { name, server: new McpServer(open) };
  });
  const close = async (): Promise<void> => void (await Promise.all(servers.map(({ server }) => server.close())));

  const listed = await Promise.all(
    servers.map(async ({ name, server }) => {
      try {
        return (await server.tools()).map((tool) => ({ from: name, server, tool }));
      } catch (error) {
        const problem = redact(messageOf(error));
        if (!editor?.servers.includes(name))
          throw invalid(`The MCP server "${name}" did not start; check it under mcpServers. ${problem}`);
        editor.onFailure(name, problem);
        return [];
      }
    }),
  ).catch(async (error) => {
    await close();
    throw error;
  });

  const definitions: ToolDefinition[] = [];
  const runners = new Map<string, Runner>();
  for (const { from, server, tool } of listed.flat()) {
    const name = toolName(from, tool.name, runners);
    const readOnly = tool.annotations?.readOnlyHint === true;
    definitions.push({ name, description: tool.description ?? '', parameters: tool.inputSchema, readOnly });
    runners.set(name, (args, signal) =>
      server.call(tool.name, repaired(tool.inputSchema, args), signal).then(
        (result) => outputOf(result, redact),
        (error) => ({
          content: bounded(redact(`The MCP server "${from}" failed. ${messageOf(error)}`)),
          isError: true,
        }),
      ),
    );
  }
  return { definitions, find: (name) => runners.get(name), close };
}

/** The server checks its own arguments, so what cannot be repaired is sent as it is. */
function repaired(parameters: JsonSchema, args: Record<string, unknown>): Record<string, unknown> {
  return (attempt(() => withTimeLimit(parameters, () => repair(normalize(parameters), args))) as typeof args) ?? args;
}

function withVariables(name: string, settings: McpServerConfig): McpServerConfig {
  return JSON.parse(JSON.stringify(settings), (_, value) =>
    typeof value === 'string' ? fillVariables(value, `The MCP server "${name}"`) : value,
  );
}

/** Vendors take up to 64 letters, digits, `_` and `-`. */
function toolName(server: string, tool: string, taken: ReadonlyMap<string, unknown>): string {
  const name = `mcp__${server}__${tool}`.replace(/[^\w-]/g, '_');
  if (name.length <= 64 && !taken.has(name)) return name;
  return `${name.slice(0, 55)}_${createHash('sha256').update(`${server}\0${tool}`).digest('hex').slice(0, 8)}`;
}

function outputOf({ content = [], structuredContent, isError }: CallToolResult, redact: Redactor): ToolOutput {
  const media: MediaBlock[] = [];
  const shown = (base64: string, name = 'data'): string => {
    const block = media.length < MAX_MEDIA && attempt(() => mediaOf(Buffer.from(base64, 'base64'), name));
    if (block) media.push(block);
    return block ? `[${name}]` : `[${name}, not shown]`;
  };
  const parts = content.map((block) => {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link') return `[${block.name}: ${block.uri}]`;
    if (block.type !== 'resource') return shown(block.data, block.mimeType);
    return 'text' in block.resource ? block.resource.text : shown(block.resource.blob, block.resource.uri);
  });
  // Servers are advised to send their data as text too, and many do.
  const isRepeated = (part: string): boolean =>
    isDeepStrictEqual(
      attempt(() => JSON.parse(part)),
      structuredContent,
    );
  if (structuredContent !== undefined && !parts.some(isRepeated)) parts.push(JSON.stringify(structuredContent));
  return {
    content: bounded(redact(parts.join('\n'))),
    ...(media.length > 0 && { media }),
    ...(isError && { isError }),
  };
}
