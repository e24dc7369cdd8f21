import { join } from 'node:path';
import type { Effort } from '../../src/contract/model.js';
import { realPath } from '../../src/files/paths.js';
import { THINKING_BUDGETS } from '../../src/models/anthropic-thinking.js';
import { asPatterns, type SandboxPaths } from '../../src/sandbox/agent-paths.js';
import { quoted } from '../../src/sandbox/agent-shell.js';
import { SERVER_NAME } from '../external/delegation.js';
import { withheldFrom } from '../external/environment.js';
import { homeOf, readSettings, scratchFile } from '../external/files.js';
import { sandboxPathsOf } from '../external/sandbox.js';
import type { AgentSpec, Launch } from '../external/types.js';

const STREAM = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];

/** What we carry over from the user's settings: how to reach a model. Their hooks and permissions stay behind. */
const LOGIN_SETTINGS = ['env', 'model', 'apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'];

interface Settings {
  env?: Record<string, string>;
}

export async function launch(spec: AgentSpec): Promise<Launch> {
  const { model, effort, persona, outputSchema, session, costLimit } = spec;
  const sandbox = await sandboxPathsOf(spec);
  const login = await loginSettings(spec);
  const keys = withheldFrom(spec, { ...spec.env, ...login.env });
  const env = { ...login.env, ...(effort && effortVariables(effort)) };
  const settings = { ...login, env, disableAllHooks: true, ...(sandbox && sandboxSettings(sandbox, spec, keys)) };
  const shell = [
    ...keys.map((name) => `unset ${name}`),
    ...Object.entries(sandbox?.env ?? {}).map(([name, value]) => `export ${name}=${quoted(value)}`),
  ];
  const option = (name: string, value: string | number | undefined): string[] => (value ? [`--${name}=${value}`] : []);
  return {
    args: [
      ...(spec.settings.args ?? []),
      ...STREAM,
      '--include-partial-messages',
      '--strict-mcp-config',
      '--disable-slash-commands',
      // Either way it reads no settings file but ours. `--restricted` also keeps the file tools inside the folder.
      sandbox ? '--restricted' : '--setting-sources=',
      '--permission-mode=acceptEdits',
      '--permission-prompt-tool=stdio',
      `--tools=${spec.tools.join(',')}`,
      ...option('allowedTools', spec.delegation && `mcp__${SERVER_NAME}`),
      ...option('settings', await scratchFile(spec, 'settings.json', settings)),
      ...option('append-system-prompt-file', persona && (await scratchFile(spec, 'persona.md', persona))),
      ...option('json-schema', outputSchema && JSON.stringify(outputSchema)),
      ...option('model', model),
      ...option('resume', session?.id),
      // It also counts the calls that it does not tell us of until the turn ends.
      ...option('max-budget-usd', costLimit),
    ],
    env: {
      // A background command would start a turn of its own when it ends.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      DISABLE_AUTOUPDATER: '1',
      // Its commands may read and write its temporary folder, which all of the user's sessions share otherwise.
      CLAUDE_CODE_TMPDIR: spec.scratch,
      // Read before each shell command.
      CLAUDE_ENV_FILE: await scratchFile(spec, 'shell.sh', shell.join('\n')),
    },
  };
}

/** Variables and not flags, since the user's own variables would win over a flag. Its levels start at low. */
const effortVariables = (effort: Effort): Record<string, string> => ({
  CLAUDE_CODE_EFFORT_LEVEL: effort === 'none' ? 'low' : effort,
  // For models with no levels, such as Haiku 4.5. Zero turns thinking off on any model that allows it.
  MAX_THINKING_TOKENS: String(Math.min(THINKING_BUDGETS[effort], 31_999)),
});

async function loginSettings(spec: AgentSpec): Promise<Settings> {
  const folder = spec.env.CLAUDE_CONFIG_DIR ?? join(homeOf(spec), '.claude');
  const user = await readSettings<Settings>(join(folder, 'settings.json'));
  // A provider that names its own server or key is not to be mixed with the user's login.
  const hasOwnLogin = Object.keys(spec.settings.env).some((name) =>
    /^ANTHROPIC_(BASE_URL|API_KEY|AUTH_TOKEN)$/.test(name),
  );
  if (hasOwnLogin) return {};
  const kept = Object.fromEntries(Object.entries(user).filter(([key]) => LOGIN_SETTINGS.includes(key)));
  const env = Object.entries(user.env ?? {}).filter(([name]) => !(name in spec.settings.env));
  return { ...kept, env: Object.fromEntries(env) };
}

/** Its permission rules bind its file tools and, through its own sandbox, its shell. */
function sandboxSettings(
  { readable, hidden, locked }: SandboxPaths,
  { cwd, tools }: AgentSpec,
  keys: string[],
): object {
  // A rule is a gitignore pattern, which starts with two slashes for an absolute path.
  const rules = (tool: string, paths: string[]): string[] =>
    paths.flatMap(asPatterns).map((pattern) => `${tool}(/${pattern})`);
  return {
    permissions: { deny: [...rules('Read', hidden), ...rules('Edit', [...hidden, ...locked])] },
    sandbox: {
      enabled: tools.includes('Bash'),
      failIfUnavailable: true,
      allowUnsandboxedCommands: false,
      filesystem: {
        denyRead: process.platform === 'darwin' ? ['/Users', '/Volumes'] : ['/'],
        allowRead: [realPath(cwd), ...readable],
      },
      // Unsetting a key in the shell leaves it in /proc, as the environment of the sandbox's own processes.
      credentials: { envVars: keys.map((name) => ({ name, mode: 'deny' })) },
    },
  };
}
