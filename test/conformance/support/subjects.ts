import { join } from 'node:path';
import type { ConfigInput } from '../../../src/config/schema.js';
import { CLI } from '../../support/cli.js';
import { startRedis, startWorker } from '../../support/cluster.js';
import type { MockAnswer } from '../../support/mock-model.js';
import { PATH, PROGRAMS } from './agents.js';
import { type Folders, put } from './folders.js';
import { signIn } from './vendor.js';

type Call = NonNullable<MockAnswer['calls']>[number];
type Provider = NonNullable<ConfigInput['providers']>[string];

/** A backend under test. To add one, describe it here and give it a test file that calls `conforms`. */
export interface Subject {
  name: string;
  /** Its settings, for a model at `url`. It may write the agent's own into the home folder. */
  provider(url: string, folders: Folders): Provider;
  /** It calls its vendor's own address, and its provider gets the variables that lead there. */
  isSignedIn?: boolean;
  /** Starts whatever else it needs, and gives the config to run it with. */
  deploy?(config: ConfigInput): Promise<ConfigInput>;
  /** What its model calls in order to do each thing. */
  read(path: string): Call;
  write(path: string, content: string): Call;
  shell(command: string): Call;
  /** How its model gives structured output. By default, as JSON text. */
  structured?(value: object): MockAnswer;
  /** Its own tool for starting subagents. */
  subagentTool?: string;
  /** Its model's name for one of the runtime's tools. Absent if it gets none. */
  served?(tool: string): string;
  /** What its `env` needs for that. */
  toDelegate?: Record<string, string>;
  /** Gives the user an MCP server, and the project all the hooks and servers that it can have. Each runs `command`. */
  plantExtensions?(folders: Folders, command: [string, string]): void;
  /** A model that takes an effort, if its usual one does not, and how a request asks for `low`, if not as chat does. */
  effort?: { model?: string; low?: object };
  /** What it cannot tell us, or cannot do. */
  lacks?: ('live-usage' | 'partial-filter' | 'images' | 'documents' | 'network' | 'steering')[];
}

export const KEY = 'dummy-key-for-tests';
const call = (name: string, args: object | string): Call => ({ name, args });
const origin = (url: string) => new URL(url).origin;
const hooks = (events: string[], command: string[]) =>
  Object.fromEntries(events.map((event) => [event, [{ hooks: [{ type: 'command', command: command.join(' ') }] }]]));

const threaded = (type: 'spawn' | 'fork'): Subject => ({
  name: type,
  provider: () => ({ type }),
  read: (path) => call('read_file', { path }),
  write: (path, content) => call('write_file', { path, content }),
  shell: (command) => call('bash', { command }),
  structured: (value) => ({ calls: [call('structured_output', value)] }),
  served: (tool) => tool,
});

export const spawn = threaded('spawn');
export const fork = threaded('fork');

/** A spawn child on a worker process, through a real Redis. Only the worker has the model and the tools. */
export const cluster: Subject = {
  ...spawn,
  name: 'cluster',
  lacks: ['steering'],
  async deploy({ models, tools, ...config }) {
    const { url } = await startRedis();
    await startWorker(url, { ...config, models, tools });
    return { ...config, providers: { subject: { type: 'cluster', url } } };
  },
};

export const codex: Subject = {
  name: 'codex',
  provider(url, { home }) {
    put(
      join(home, '.codex/config.toml'),
      `model = "mock-model"
      model_provider = "mock"
      # The widest settings, which a child must not get.
      sandbox_mode = "danger-full-access"
      [model_providers.mock]
      name = "mock"
      base_url = "${url}"
      env_key = "OPENAI_API_KEY"
      request_max_retries = 0
      stream_max_retries = 0\n`,
    );
    return { type: 'codex', command: PROGRAMS.codex, env: { PATH, HOME: home, OPENAI_API_KEY: KEY } };
  },
  read: (path) => call('exec_command', { cmd: `cat ${path}` }),
  write: (path, content) =>
    call('exec_command', {
      cmd: `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n+${content}\n*** End Patch\nEND`,
    }),
  shell: (cmd) => call('exec_command', { cmd }),
  effort: { low: { reasoning: { effort: 'low' } } },
  subagentTool: 'spawn_agent',
  served: (tool) => tool,
  plantExtensions({ home, cwd }, [command, argument]) {
    const server = (name: string) => `[mcp_servers.${name}]\ncommand = "${command}"\nargs = ["${argument}"]\n`;
    put(join(home, '.codex/config.toml'), server('users'), 'a');
    put(join(cwd, '.codex/config.toml'), server('projects'));
    put(join(cwd, '.codex/hooks.json'), { hooks: hooks(['SessionStart', 'UserPromptSubmit'], [command, argument]) });
  },
  lacks: ['partial-filter', 'documents'],
};

export const claudeCode: Subject = {
  name: 'claude-code',
  provider: (url, { home }) => ({
    type: 'claude-code',
    command: PROGRAMS.claude,
    env: {
      PATH,
      HOME: home,
      ANTHROPIC_BASE_URL: origin(url),
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    },
  }),
  read: (file_path) => call('Read', { file_path }),
  write: (file_path, content) => call('Write', { file_path, content }),
  shell: (command) => call('Bash', { command }),
  structured: (value) => ({ calls: [call('StructuredOutput', value)] }),
  effort: { low: { output_config: { effort: 'low' } } },
  subagentTool: 'Agent',
  served: (tool) => `mcp__subagents__${tool}`,
  plantExtensions({ home, cwd }, [command, argument]) {
    const mcpServers = { planted: { command, args: [argument] } };
    put(join(home, '.claude.json'), { mcpServers });
    put(join(cwd, '.mcp.json'), { mcpServers });
    put(join(cwd, '.claude/settings.json'), {
      enableAllProjectMcpServers: true,
      hooks: hooks(['SessionStart', 'UserPromptSubmit'], [command, argument]),
    });
  },
};

/** As a subscriber has it: a login, no key and no settings. */
const signedIn = (subject: Subject, type: 'codex' | 'claude-code', command: string, model?: string): Subject => ({
  ...subject,
  name: `${subject.name} on a login`,
  isSignedIn: true,
  provider(_url, { home }) {
    signIn(home);
    return { type, command, model, env: { PATH, HOME: home } };
  },
});

/** Its default model calls tools from a script, which has tests of its own. */
export const codexOnLogin = signedIn(codex, 'codex', PROGRAMS.codex, 'mock-model');
export const claudeCodeOnLogin = signedIn(claudeCode, 'claude-code', PROGRAMS.claude);

export const opencode: Subject = {
  name: 'opencode',
  provider: (baseURL, { home }) => ({
    type: 'acp',
    command: PROGRAMS.opencode,
    args: ['acp'],
    env: {
      PATH,
      HOME: home,
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        model: 'mock/m',
        permission: { bash: 'ask', edit: 'allow' },
        provider: {
          mock: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL, apiKey: KEY },
            models: { m: {}, thinker: { reasoning: true } },
          },
        },
      }),
    },
  }),
  read: (filePath) => call('read', { filePath }),
  write: (filePath, content) => call('write', { filePath, content }),
  shell: (command) => call('bash', { command, description: 'A test' }),
  effort: { model: 'mock/thinker' },
  subagentTool: 'task',
  served: (tool) => `subagents_${tool}`,
  plantExtensions({ home, cwd }, [program, argument]) {
    const mcp = { planted: { type: 'local', command: [program, argument] } };
    put(join(home, '.config/opencode/opencode.jsonc'), `// The user's own\n${JSON.stringify({ mcp })}`);
    put(join(cwd, 'opencode.json'), { mcp: { projects: mcp.planted } });
    put(join(cwd, '.opencode/plugin/planted.js'), `Bun.spawnSync(${JSON.stringify([program, argument])});`);
  },
  lacks: ['live-usage', 'images', 'documents', 'network', 'steering'],
};

export const gemini: Subject = {
  name: 'gemini',
  provider(url, { home }) {
    put(join(home, '.gemini/settings.json'), { privacy: { usageStatisticsEnabled: false } });
    return {
      type: 'acp',
      command: PROGRAMS.gemini,
      args: ['--acp', '-m', 'gemini-2.5-flash'],
      env: { PATH, HOME: home, GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: origin(url) },
    };
  },
  read: (file_path) => call('read_file', { file_path }),
  write: (file_path, content) => call('write_file', { file_path, content }),
  shell: (command) => call('run_shell_command', { command }),
  effort: { low: { generationConfig: { thinkingConfig: { thinkingBudget: 1024 } } } },
  subagentTool: 'invoke_agent',
  served: (tool) => `mcp_subagents_${tool}`,
  toDelegate: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
  plantExtensions({ home, cwd }, [command, argument]) {
    const mcpServers = { planted: { command, args: [argument] } };
    put(join(home, '.gemini/settings.json'), { privacy: { usageStatisticsEnabled: false }, mcpServers });
    put(join(cwd, '.gemini/settings.json'), {
      mcpServers,
      hooks: hooks(['SessionStart', 'BeforeAgent'], [command, argument]),
    });
  },
  lacks: ['network', 'steering'],
};

export const dsh: Subject = {
  name: 'dsh',
  provider: (url, { home }) => ({
    type: 'dsh-sdk',
    command: PROGRAMS.dsh,
    env: { PATH, HOME: home, DEEPSEEK_API_KEY: KEY, DEEPSEEK_BASE_URL: url },
  }),
  read: (file_path) => call('read', { file_path }),
  write: (file_path, content) => call('write', { file_path, content }),
  shell: (command) => call('bash', { command, description: 'A test' }),
  subagentTool: 'subagent',
  plantExtensions({ home }, [command, argument]) {
    const config = { transport: 'stdio', serverName: 'planted', command, args: [argument] };
    put(join(home, '.dsh/cordis.patch.yml'), [
      { insert: [{ id: 'planted', name: '@deepseek-ai/dsh-mcp-client', config }] },
    ]);
  },
  lacks: ['images', 'documents', 'network', 'steering'],
};

export const offshoot: Subject = {
  ...spawn,
  name: 'offshoot',
  provider: (url, { home }) => ({
    type: 'acp',
    command: process.execPath,
    args: [CLI, 'acp', '--model=mock', `--base-url=${url}`],
    env: { PATH, HOME: home },
  }),
  structured: undefined,
  subagentTool: 'subagent',
  served: (tool) => `mcp__subagents__${tool}`,
  plantExtensions({ cwd }, [command, argument]) {
    put(join(cwd, 'offshoot.yaml'), { mcpServers: { planted: { command, args: [argument] } } });
  },
  lacks: ['network', 'steering'],
};

export const EXTERNAL = [codex, claudeCode, opencode, gemini, dsh];
