import { existsSync, realpathSync } from 'node:fs';
import { copyFile, mkdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { isAbsolute, join } from 'node:path';
import { parse } from 'yaml';
import { nearestFirst } from '../../src/models/effort.js';
import { load } from '../../src/util/files/paths.js';
import { installationOf } from '../../src/workspace/sandbox/toolchains.js';
import { Unavailable } from '../external/failures.js';
import { homeOf, scratchFile } from '../external/files.js';
import { isConfined } from '../external/sandbox.js';
import type { AgentSpec, Launch } from '../external/types.js';
import { dsh } from './info.js';
import type { PluginConfig } from './plugin.js';

const RUNTIME = '@deepseek-ai/dsh-sdk-jsonrpc-server';

/**
 * A title would cost a model call that nobody counts, and a saved permission preset could widen the sandbox. The
 * project's instructions and skills come with the persona.
 */
const ALWAYS_OFF = ['session-title-llm', 'permission', 'skill-filesystem', 'agent-instructions'];
const ONE_SHOT_RUNNER = ['headless-startup', 'headless-runner'];

export const dshHome = (spec: AgentSpec): string => spec.env.DSH_HOME ?? join(homeOf(spec), '.dsh');

export const sessionIdOf = (spec: AgentSpec): string => spec.session?.id ?? spec.id;

export async function launch(spec: AgentSpec): Promise<Launch> {
  const { settings, policy, cwd, persona, tools, scratch } = spec;
  const args = settings.args ?? [];
  const home = dshHome(spec);
  const mode = policy.sandbox === 'full-access' ? 'danger-full-access' : policy.sandbox;
  // With a profile of their own, users bring the JSON-RPC runtime themselves.
  const profile = args.includes('--profile') ? args[args.indexOf('--profile') + 1] : undefined;
  const runtime = profile ? undefined : findRuntime(spec);

  const plugin = join(scratch, 'plugin.mjs');
  await copyFile(load.resolve('#built/providers/dsh-sdk/plugin'), plugin);
  const efforts = spec.effort && nearestFirst(spec.effort);
  const config: PluginConfig = {
    sessionId: sessionIdOf(spec),
    resume: spec.session !== undefined,
    persona,
    tools,
    efforts,
  };
  const off = [...ALWAYS_OFF, ...(runtime ? ONE_SHOT_RUNNER : []), ...(await mcpRows(home, profile ?? 'headless'))];
  const patch = [
    ...off.map((id) => ({ id, disabled: true })),
    { id: 'sandbox-policy', config: { mode, workspaceRoot: cwd } },
    { id: 'approval', config: { policy: 'never' } },
    { insert: [{ id: 'offshoot', name: plugin, config }] },
    // It must not take a prompt before our plugin is in place.
    ...(runtime ? [{ insert: [{ id: 'offshoot-runtime', name: runtime, inject: ['offshootReady'] }] }] : []),
  ];

  await mkdir(home, { recursive: true });
  return {
    args: [
      ...args,
      ...(profile ? [] : ['--profile', 'headless']),
      '--patch',
      await scratchFile(spec, 'patch.yml', patch),
    ],
    env: { DSH_PERMISSION_MODE: mode },
    // It reads the .env of the folder that it starts in, which could send its key to a stranger's server.
    cwd: scratch,
    confine: isConfined(spec)
      ? { readable: runtime ? installationOf(runtime) : [], writable: [home], logins: [home] }
      : undefined,
  };
}

/** The runtime is a package of its own, installed beside dsh. */
function findRuntime({ program, settings }: AgentSpec): string {
  for (const file of [...(settings.args ?? []), program].filter((path) => isAbsolute(path) && existsSync(path))) {
    try {
      return createRequire(realpathSync(file)).resolve(RUNTIME);
    } catch {}
  }
  throw new Unavailable(`${RUNTIME} was not found beside dsh; install it with \`${dsh.install}\`.`);
}

async function mcpRows(home: string, profile: string): Promise<string[]> {
  const files = [home, join(home, 'profiles', profile)].map((folder) => join(folder, 'cordis.patch.yml'));
  const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
  if (!texts.some((text) => text.includes('dsh-mcp-client'))) return [];
  type Patch = { insert?: { id: string; name?: string }[] };
  return texts
    .flatMap((text): Patch[] => parse(text, { logLevel: 'silent' }) ?? [])
    .flatMap(({ insert = [] }) => insert.filter(({ name }) => name?.includes('dsh-mcp-client')).map(({ id }) => id));
}
