import { join, relative } from 'node:path';
import type { JsonSchema } from '../../src/contract/message.js';
import { realPath, upFrom } from '../../src/util/files/paths.js';
import { asPatterns, looksLikePattern, type SandboxPaths } from '../../src/workspace/sandbox/agent-paths.js';
import { installationOf } from '../../src/workspace/sandbox/toolchains.js';
import { withheldFrom } from '../external/environment.js';
import { Unavailable } from '../external/failures.js';
import { homeOf } from '../external/files.js';
import { withUsersOwn } from '../external/instructions.js';
import { sandboxPathsOf } from '../external/sandbox.js';
import type { AgentSpec } from '../external/types.js';
import { deniedBy, withDenied } from './denied.js';
import { PROXY_FEATURE, proxySettings, startUpFile } from './network.js';
import type { FileSystem } from './protocol.js';
import type { Server } from './server.js';

/** What would run the user's or a project's code, reach outside the sandbox, or keep a turn going for ever. */
const FEATURES_OFF = [
  ...['hooks', 'plugins', 'apps', 'memories', 'skill_mcp_dependency_install'],
  ...['browser_use', 'computer_use', 'image_generation'],
  ...['goals', 'unbounded_connection_retries'],
  // It lies in the home folder, which commands cannot read, and sh gives up on a command whose snapshot it cannot load.
  'shell_snapshot',
];

const each = <T>(keys: readonly string[], value: T): Record<string, T> =>
  Object.fromEntries(keys.map((key) => [key, value]));

/** The name of our permission profile, and of our model provider. */
const OURS = 'offshoot';

export const usesProxy = ({ policy, tools }: AgentSpec, { hasProxy }: Server): boolean =>
  hasProxy && policy.sandbox !== 'full-access' && tools.includes('exec_command');

export async function threadOptions(spec: AgentSpec, server: Server, provider: object | undefined): Promise<object> {
  const { cwd, model, tools, env, scratch } = spec;
  const { config, inProject, binary, codexHome } = server;
  const home = homeOf(spec);
  const { persona, skills } = withUsersOwn(spec, home, {
    skills: [relative(home, join(codexHome, 'skills')), '.agents/skills'],
  });
  const startUp = usesProxy(spec, server) ? await startUpFile(spec) : undefined;
  if (spec.commandNetwork && !startUp && tools.includes('exec_command'))
    throw new Unavailable('This Codex is too old to give its commands a network; update it, or set network: [].');
  const own = [...(binary ? installationOf(binary) : []), ...(startUp ? [startUp.folder] : [])];
  const sandbox = await sandboxPathsOf(spec, [...skills, ...own]);
  const hasShell = tools.includes('exec_command');
  const denied = withDenied(deniedBy(config), deniedBy(inProject));
  const isOpen = !sandbox && hasShell;
  const permissions = isOpen && Object.keys(denied).length === 0 ? ':danger-full-access' : OURS;
  const profile = {
    filesystem: withDenied(filesystem(sandbox, hasShell, scratch), denied),
    network: startUp ? proxySettings(spec) : { enabled: isOpen },
  };
  return {
    cwd,
    model,
    ...(provider && { modelProvider: OURS }),
    // These take the place of the user's own.
    developerInstructions: persona && [config.developer_instructions, persona].filter(Boolean).join('\n\n'),
    approvalPolicy: 'never',
    permissions,
    config: {
      ...(provider && { model_providers: { [OURS]: provider } }),
      permissions: { [OURS]: profile },
      // On a ChatGPT login it loads these settings again before each turn, and refuses profiles that have no default.
      default_permissions: permissions,
      // By default Codex permanently trusts any folder that it may write in, and runs what that folder's settings name.
      projects: each([...upFrom(cwd), ...upFrom(realPath(cwd))], { trust_level: 'untrusted' }),
      // The project's instructions and skills come with the persona, read by the sandbox's rules.
      project_doc_max_bytes: 0,
      skills: { include_instructions: false },
      mcp_servers: each(Object.keys(config.mcp_servers ?? {}), { enabled: false }),
      notify: [],
      // A login shell resets the PATH, and cannot read the user's profile to mend it.
      allow_login_shell: false,
      agents: { enabled: tools.includes('spawn_agent') },
      features: {
        ...each(FEATURES_OFF, false),
        ...(startUp && { [PROXY_FEATURE]: true }),
        shell_tool: hasShell,
        view_image: hasShell,
      },
      tools: { experimental_request_user_input: { enabled: false } },
      ...(!tools.includes('web_search') && { web_search: 'disabled' }),
      shell_environment_policy: {
        exclude: [...withheldFrom(spec, env), ...(config.shell_environment_policy?.exclude ?? [])],
        set: { TMPDIR: scratch, ...spec.commandEnv, ...sandbox?.env, ...startUp?.env },
      },
    },
  };
}

function filesystem(sandbox: SandboxPaths | undefined, mayWork: boolean, scratch: string): FileSystem {
  if (!sandbox) return { ':root': mayWork ? 'write' : 'read' };
  const writes = mayWork && sandbox.isWritable;
  return {
    ...each([':minimal', ...sandbox.readable.filter((path) => !looksLikePattern(path))], 'read'),
    ':workspace_roots': { '.': writes ? 'write' : 'read' },
    ...(writes && { ...each([scratch, ...sandbox.caches], 'write'), ...each(sandbox.locked, 'read') }),
    ...each(sandbox.hidden.flatMap(asPatterns), 'deny'),
  };
}

const STRICT_KEYWORDS = new Set(
  'type description title enum const properties required additionalProperties items anyOf $schema'.split(' '),
);

/** Codex hands a schema to OpenAI's strict mode, which refuses optional properties, open objects and many keywords. */
export function fitsStrictMode(schema: JsonSchema): boolean {
  const { type, properties = {}, required = [], items, anyOf = [] } = schema as Record<string, never>;
  const isClosed =
    schema.additionalProperties === false &&
    Object.keys(properties).every((key) => (required as string[]).includes(key));
  const types: unknown[] = [type].flat();
  return (
    Object.keys(schema).every((keyword) => STRICT_KEYWORDS.has(keyword)) &&
    (type !== undefined || schema.anyOf !== undefined) &&
    (!types.includes('object') || isClosed) &&
    (!types.includes('array') || items !== undefined) &&
    [...Object.values<JsonSchema>(properties), ...(items ? [items] : []), ...anyOf].every(fitsStrictMode)
  );
}
