import type { McpServer } from '@agentclientprotocol/sdk';
import { type Config, type McpServerConfig, mcpServerSchema } from '../../config/schema.js';
import { describeIssues } from '../../contract/tool.js';

/** The MCP servers that an editor names for a session. It names all that its user has, so any of them may be broken. */
export class EditorServers {
  private readonly usable = new Map<string, McpServerConfig>();

  constructor(
    servers: McpServer[],
    private readonly warn: (text: string) => void,
  ) {
    for (const server of servers) {
      const { data, error } = mcpServerSchema.safeParse(settingsOf(server));
      if (data) this.usable.set(server.name, data);
      else this.leaveOut(server.name, describeIssues(error.issues));
    }
  }

  get names(): string[] {
    return [...this.usable.keys()];
  }

  addTo(config: Config): Config {
    return {
      ...config,
      mcpServers: { ...config.mcpServers, ...Object.fromEntries(this.usable) },
      editor: { servers: this.names, onFailure: (name, problem) => this.leaveOut(name, problem) },
    };
  }

  private leaveOut(name: string, problem: string): void {
    this.usable.delete(name);
    this.warn(`The editor's MCP server "${name}" did not start, so this session goes without it. ${problem}`);
  }
}

const settingsOf = (server: McpServer): McpServerConfig =>
  'command' in server
    ? { command: server.command, args: server.args, env: toRecord(server.env) }
    : { type: server.type, url: server.url, headers: toRecord(server.headers) };

const toRecord = (pairs: { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
