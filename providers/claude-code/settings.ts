// What a child keeps of the settings of Claude Code's user and project. The agent itself is told to read none of them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../src/util/errors.js';
import { realPath, slashed } from '../../src/util/files/paths.js';
import { projectFolders } from '../../src/workspace/sandbox/instructions.js';
import { homeOf, parseSettings } from '../external/files.js';
import type { AgentSpec } from '../external/types.js';

/** How to reach a model, and which. */
const LOGIN_SETTINGS = ['env', 'model', 'apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'];

export interface HookSetting {
  command?: string;
  args?: string[];
  if?: string;
  async?: boolean;
  /** In seconds. */
  timeout?: number;
}

export interface Settings {
  hooks?: { PreToolUse?: { matcher?: string; hooks?: HookSetting[] }[] };
  disableAllHooks?: boolean;
  env?: Record<string, string>;
  language?: string;
  permissions?: { deny?: unknown; ask?: unknown };
  sandbox?: { enabled?: boolean; filesystem?: { denyRead?: unknown; denyWrite?: unknown } };
}

/** A settings file, and the folders that its relative paths start from. */
interface Layer {
  settings: Settings;
  bases: string[];
}

export interface Limits {
  /** Permission rules. */
  deny: string[];
  /** Paths, for its sandbox. */
  denyRead: string[];
  denyWrite: string[];
  /** The user's own sandbox, if that is on. */
  sandbox: Settings['sandbox'];
}

export const claudeFolder = (env: Record<string, string>): string =>
  env.CLAUDE_CONFIG_DIR ?? join(homeOf({ env }), '.claude');

const settingsIn = (file: string): Settings => parseSettings<Settings>(attempt(() => readFileSync(file, 'utf8')) ?? '');

export const userSettings = (env: Record<string, string>): Settings =>
  settingsIn(join(claudeFolder(env), 'settings.json'));

export function loginSettings(spec: AgentSpec): Settings {
  const user = userSettings(spec.env);
  const { language } = user;
  // A provider that names its own server or key is not to be mixed with the user's login.
  const hasOwnLogin = Object.keys(spec.settings.env).some((name) =>
    /^ANTHROPIC_(BASE_URL|API_KEY|AUTH_TOKEN)$/.test(name),
  );
  if (hasOwnLogin) return { language };
  const kept = Object.fromEntries(Object.entries(user).filter(([key]) => LOGIN_SETTINGS.includes(key)));
  const env = Object.entries(user.env ?? {}).filter(([name]) => !(name in spec.settings.env));
  return { ...kept, language, env: Object.fromEntries(env) };
}

/** These can only take something away, so they hold whether or not the project is trusted. */
export function limitsOf(spec: AgentSpec): Limits {
  const user = { settings: userSettings(spec.env), bases: [claudeFolder(spec.env)] };
  const project = projectLayers(spec);
  // Nobody is there to be asked.
  const rulesOf = ({ settings: { permissions } }: Layer): string[] =>
    [permissions?.deny, permissions?.ask].flatMap(stringsIn);
  const paths = (key: 'denyRead' | 'denyWrite'): string[] =>
    [user, ...project].flatMap(({ settings, bases }) =>
      stringsIn(settings.sandbox?.filesystem?.[key]).flatMap((path) =>
        /^[/~]/.test(path) ? path : bases.map((base) => join(base, path)),
      ),
    );
  const deny = [
    ...rulesOf(user).flatMap((rule) => [rule, ...anchored(rule, /^\/(?!\/)/, user.bases)]),
    ...project.flatMap((layer) =>
      rulesOf(layer).flatMap((rule) => [rule, ...anchored(rule, /^(?!\/\/|~)/, layer.bases)]),
    ),
  ];
  const { sandbox } = user.settings;
  const isSandboxed = [user, ...project].some(({ settings }) => settings.sandbox?.enabled);
  return {
    deny: [...new Set(deny)],
    denyRead: paths('denyRead'),
    denyWrite: paths('denyWrite'),
    sandbox: isSandboxed ? { ...sandbox, enabled: true } : undefined,
  };
}

/** A worktree lacks the settings that git ignores, so those of the folder that it was made from apply in both. */
export function projectLayers({ cwd, origin = cwd }: AgentSpec): Layer[] {
  const worked = projectFolders(cwd).reverse();
  return projectFolders(origin)
    .reverse()
    .flatMap((folder, index) => {
      const bases = [...new Set([folder, worked[index] ?? realPath(cwd)])];
      const files = bases.flatMap((base) =>
        ['settings.json', 'settings.local.json'].map((name) => join(base, '.claude', name)),
      );
      return files.map((file) => ({ settings: settingsIn(file), bases }));
    });
}

/** A path in a rule is relative to its settings file or to the working folder, and we move both. So it is made absolute. */
function anchored(rule: string, isRelative: RegExp, bases: string[]): string[] {
  const [, tool, path] = /^(Read|Edit|Write|NotebookEdit|Glob|Grep)\((.+)\)$/s.exec(rule) ?? [];
  if (!path || !isRelative.test(path)) return [];
  return bases.map((base) => `${tool}(/${join(slashed(base).replace(/[*[\]{}]/g, '?'), path)})`);
}

const stringsIn = (list: unknown): string[] =>
  [list].flat().filter((each): each is string => typeof each === 'string' && each !== '');
