import { basename, dirname, join } from 'node:path';
import type { Effort } from '../../src/contract/model.js';
import { THINKING_BUDGETS } from '../../src/models/anthropic-thinking.js';
import { realPath } from '../../src/util/files/paths.js';
import { asPatterns, type SandboxPaths } from '../../src/workspace/sandbox/agent-paths.js';
import { exportLines } from '../../src/workspace/sandbox/agent-shell.js';
import { SERVER_NAME } from '../external/delegation.js';
import { withheldFrom } from '../external/environment.js';
import { scratchFile } from '../external/files.js';
import { withUsersOwn } from '../external/instructions.js';
import { sandboxPathsOf } from '../external/sandbox.js';
import type { AgentSpec, Launch } from '../external/types.js';
import { claudeFolder, type Limits, limitsOf, loginSettings } from './settings.js';

const STREAM = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];

export async function launch(spec: AgentSpec): Promise<Launch> {
  const { model, effort, outputSchema, session, costLimit } = spec;
  const folder = claudeFolder(spec.env);
  const own = (name: string): string => join(basename(folder), name);
  const { persona, skills } = withUsersOwn(spec, dirname(folder), {
    files: [own('CLAUDE.md'), own('rules')],
    skills: [own('skills')],
  });
  const network = spec.commandNetwork;
  const paths = await sandboxPathsOf(spec, skills);
  const sandbox = paths && { ...paths, locked: [...paths.locked, ...skills] };
  const login = loginSettings(spec);
  const keys = withheldFrom(spec, { ...spec.env, ...login.env });
  const env = { ...login.env, ...(effort && effortVariables(effort)) };
  const settings = {
    ...login,
    env,
    disableAllHooks: true,
    ...policySettings(sandbox, limitsOf(spec), spec, keys),
  };
  const shell = [
    ...keys.map((name) => `unset ${name}`),
    ...exportLines({ ...spec.commandEnv, ...sandbox?.env, ...network?.env }),
    network?.prelude ?? '',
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
      ...skills.flatMap((skill) => option('add-dir', skill)),
      ...(session ? option('resume', session.id) : option('session-id', spec.id)),
      // It also counts the calls that it does not tell us of until the turn ends.
      ...option('max-budget-usd', costLimit),
    ],
    env: {
      // A background command would start a turn of its own when it ends.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      // They come with the persona, read by the sandbox's rules.
      CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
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

/** Its permission rules bind its file tools and, through its own sandbox, its shell. */
function policySettings(paths: SandboxPaths | undefined, limits: Limits, spec: AgentSpec, keys: string[]): object {
  const { deny, denyRead, denyWrite, sandbox: usersOwn } = limits;
  if (!paths) {
    const filesystem = { ...usersOwn?.filesystem, denyRead, denyWrite };
    // Our answer to a command that asks to leave that sandbox would be yes.
    return { permissions: { deny }, sandbox: usersOwn && { ...usersOwn, filesystem, allowUnsandboxedCommands: false } };
  }
  const { readable, caches, hidden, locked } = paths;
  // A rule is a gitignore pattern, which starts with two slashes for an absolute path.
  const rules = (tool: string, paths: string[]): string[] =>
    paths.flatMap(asPatterns).map((pattern) => `${tool}(/${pattern})`);
  return {
    permissions: { deny: [...rules('Read', hidden), ...rules('Edit', [...hidden, ...locked]), ...deny] },
    sandbox: {
      enabled: spec.tools.includes('Bash'),
      failIfUnavailable: true,
      allowUnsandboxedCommands: false,
      filesystem: {
        denyRead: [...(process.platform === 'darwin' ? ['/Users', '/Volumes'] : ['/']), ...denyRead],
        allowRead: [realPath(spec.cwd), ...readable, ...caches],
        allowWrite: caches,
        denyWrite,
      },
      // Its own proxy is given no host. On Linux a command has a loopback of its own, and sees no socket outside those paths.
      network:
        process.platform === 'darwin'
          ? { allowLocalBinding: true, allowUnixSockets: [realPath(spec.scratch)] }
          : { allowAllUnixSockets: true },
      // Unsetting a key in the shell leaves it in /proc, as the environment of the sandbox's own processes.
      credentials: { envVars: keys.map((name) => ({ name, mode: 'deny' })) },
    },
  };
}
