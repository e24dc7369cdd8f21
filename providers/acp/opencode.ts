import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathsIn } from '../../src/util/files/io.js';
import { isWithin, realPath, repositoryOf, upFrom } from '../../src/util/files/paths.js';
import { projectFolders } from '../../src/workspace/sandbox/instructions.js';
import { SERVER_NAME } from '../external/delegation.js';
import { Unavailable } from '../external/failures.js';
import { homeOf, parseSettings, readSettings, scratchFile } from '../external/files.js';
import { isConfined } from '../external/sandbox.js';
import type { AgentSpec } from '../external/types.js';
import { readTurn } from './opencode-record.js';
import type { Preset } from './preset.js';

interface Settings {
  mcp: Record<string, object>;
  agent: Record<string, object>;
  permission: string | Record<string, string | Record<string, string>>;
  instructions: string[];
  plugin: unknown[];
  plugins: unknown[];
}

const AGENT = 'offshoot';
const settingsIn = (folder: string): string[] => ['opencode.json', 'opencode.jsonc'].map((name) => join(folder, name));

const xdg = (spec: AgentSpec, kind: string, usual: string): string =>
  spec.env[`XDG_${kind}_HOME`] ?? join(homeOf(spec), usual);
const dataFolder = (spec: AgentSpec): string => join(xdg(spec, 'DATA', '.local/share'), 'opencode/');

export const opencode: Preset = {
  metering: 'last-call',
  overheadTokens: 5000,

  record: (spec, sessionId, since) => readTurn(join(dataFolder(spec), 'opencode.db'), sessionId, since),

  async launch(spec) {
    const { env, settings } = spec;
    const folders = [join(xdg(spec, 'CONFIG', '.config'), 'opencode'), join(homeOf(spec), '.opencode')];
    if (env.OPENCODE_CONFIG_DIR) folders.push(env.OPENCODE_CONFIG_DIR);
    const named = env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : [];
    const files = [...folders.flatMap((folder) => [join(folder, 'config.json'), ...settingsIn(folder)]), ...named];

    const { OPENCODE_DISABLE_PROJECT_CONFIG = 'true' } = settings.env;
    const plugins = OPENCODE_DISABLE_PROJECT_CONFIG === 'true' ? await projectPlugins(spec) : [];
    if (plugins.length > 0 && !isConfined(spec)) {
      throw new Unavailable(
        `opencode would run this project's plugins (${plugins[0]}); use a sandbox that Offshoot enforces, or trust them with OPENCODE_DISABLE_PROJECT_CONFIG: "false" in the provider's env.`,
      );
    }
    // Its usual cache holds programs that it later runs unconfined.
    const cache = join(xdg(spec, 'CACHE', '.cache'), 'offshoot-confined');
    return {
      args: settings.args ?? ['acp'],
      env: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify(await overlay(spec, files)),
        OPENCODE_DISABLE_PROJECT_CONFIG,
        OPENCODE_DISABLE_AUTOUPDATE: 'true',
        ...(isConfined(spec) && { XDG_CACHE_HOME: cache }),
      },
      confine: {
        // It writes beside its settings as it starts, so it is shown each entry and not the folder.
        readable: [...folders.flatMap(pathsIn), ...named],
        writable: [dataFolder(spec), join(xdg(spec, 'STATE', '.local/state'), 'opencode/'), `${cache}/`],
        hidden: plugins,
        logins: [dataFolder(spec), ...files],
      },
    };
  },
};

/** Laid over the user's settings. An agent of our own has the last word on permissions, and keeps their denials. */
async function overlay(spec: AgentSpec, files: string[]): Promise<object> {
  const { env, tools, persona, policy } = spec;
  const given = parseSettings<Settings>(env.OPENCODE_CONFIG_CONTENT ?? '');
  const layers = [...(await Promise.all(files.map(readSettings<Settings>))), given];
  const servers = layers.flatMap(({ mcp = {} }) => Object.keys(mcp));
  const allowed = [...tools, 'doom_loop', ...(policy.sandbox === 'full-access' ? ['external_directory'] : [])];
  if (spec.delegation) allowed.push(`${SERVER_NAME}_*`);
  const project = await Promise.all(
    projectFolders(spec.cwd)
      .flatMap(settingsIn)
      .map(readSettings<Settings>),
  );
  const rules = allowed.map((name) => [name, allowedExceptDenied(name, [...layers, ...project])]);
  const permission = { '*': 'deny', ...Object.fromEntries(rules) };
  return {
    ...given,
    default_agent: AGENT,
    // A title would cost a model call that nobody counts.
    agent: { ...given.agent, title: { disable: true }, [AGENT]: { mode: 'primary', permission } },
    mcp: Object.fromEntries(servers.map((name) => [name, { enabled: false }])),
    instructions: [...(given.instructions ?? []), ...(persona ? [await scratchFile(spec, 'persona.md', persona)] : [])],
    share: 'disabled',
    // These run the project's own programs, and copy its files into opencode's folder.
    formatter: false,
    lsp: false,
    snapshot: false,
  };
}

/** In opencode the last rule that matches wins. A user who denies all and then allows some keeps those exceptions. */
function allowedExceptDenied(tool: string, layers: Partial<Settings>[]): string | object {
  const own = layers.flatMap(({ permission = {} }) => {
    const rule = typeof permission === 'string' ? permission : (permission[tool] ?? permission['*'] ?? {});
    return typeof rule === 'string' ? [['*', rule]] : Object.entries(rule);
  });
  if (!own.some(([, action]) => action === 'deny')) return 'allow';
  return {
    '*': 'allow',
    ...Object.fromEntries(own.map(([pattern, action]) => [pattern, action === 'deny' ? action : 'allow'])),
  };
}

/** opencode runs these even when it is told to ignore the project's settings. */
async function projectPlugins(spec: AgentSpec): Promise<string[]> {
  const root = realPath(spec.cwd);
  const top = repositoryOf(root);
  const folders = upFrom(root).filter((folder) => (top ? isWithin(top, folder) : true) && folder !== homeOf(spec));
  const found: string[] = [];
  for (const folder of folders) {
    const own = join(folder, '.opencode');
    if (['plugin', 'plugins'].some((name) => existsSync(join(own, name)))) found.push(own);
    for (const file of [...settingsIn(folder), ...settingsIn(own)]) {
      const { plugin, plugins } = await readSettings<Settings>(file);
      if (plugin?.length || plugins?.length) found.push(dirname(file) === own ? own : file);
    }
  }
  return found;
}
