import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isInstalled } from '../../admin/installed.js';
import { isTrusted, projectFile } from '../../config/discover.js';
import type { FolderConfig } from '../../config/folder-config.js';
import type { Origin } from '../../config/layers.js';
import type { Overrides } from '../../config/overrides.js';
import { CONFIG_NAMES, userAgents, userStateFolder } from '../../config/paths.js';
import { providersOf } from '../../config/providers.js';
import type { Config } from '../../config/schema.js';
import { invalid } from '../../contract/errors.js';
import { StoreView } from '../../runtime/read/view.js';
import { loadWith } from './configure.js';
import type { CommonFlags } from './flags.js';

const AGENTS = ['claude-code', 'codex'];

/** Starts and writes nothing. With no model or default provider, it picks an installed agent, `preferred` first. */
export async function loadFolderConfig(
  folder: string,
  flags: CommonFlags,
  overrides: Overrides,
  preferred?: string,
): Promise<FolderConfig> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw invalid(`${folder} is not a folder.`);
  const cwd = realpathSync(folder);
  const named = flags.config ? resolve(flags.config) : undefined;
  const trusted = isTrusted(cwd) || (named !== undefined && existsSync(named) && realpathSync(dirname(named)) === cwd);
  const file = named ?? (trusted && flags.config !== false ? projectFile(cwd) : undefined);
  const origin: Origin = { cwd, ...(file && { file }), overrides };
  const loaded = await loadWith(origin, flags);
  const provider = overrides.provider ?? defaultProviderOf(loaded, preferred);
  const config = { ...loaded, defaultProvider: provider ?? loaded.defaultProvider };
  const warnings = provider ? [] : [NOTHING_TO_RUN];

  if (!trusted) {
    const theirs = join(cwd, '.claude', 'agents');
    const agents = config.agents.filter((each) => each !== theirs || each === userAgents());
    const unused = [
      ...(flags.config === undefined ? CONFIG_NAMES.filter((name) => existsSync(join(cwd, name))) : []),
      ...(agents.length < config.agents.length && existsSync(theirs) ? ['.claude/agents'] : []),
    ];
    config.agents = agents;
    if (unused.length > 0) warnings.push(untrusted(unused));
  }
  if (!config.stateIsNamed && !isOurs(config.state)) {
    config.state = stateElsewhere(cwd);
    warnings.push(
      `This folder's .offshoot came from elsewhere or cannot be written, so runs are kept in ${config.state}.`,
    );
  }
  return { config, launch: { ...origin, overrides: { ...overrides, provider } } as FolderConfig['launch'], warnings };
}

export const stateElsewhere = (cwd: string): string =>
  join(
    userStateFolder(),
    `${basename(cwd).slice(0, 20)}-${createHash('sha256').update(cwd).digest('hex').slice(0, 12)}`,
  );

const NOTHING_TO_RUN =
  'Offshoot has no model, and found neither Claude Code nor Codex on its PATH. Install one, or start it with --model.';

const untrusted = (names: string[]): string =>
  `This folder is not trusted, so Offshoot does not use its ${names.join(' or ')}, nor any limits set there. ` +
  'To change that, the user can run `offshoot trust` here at a terminal, and then reconnect.';

function defaultProviderOf(config: Config, preferred: string | undefined): string | undefined {
  const { defaultProvider, models, providers } = config;
  if (defaultProvider !== 'spawn' || Object.keys(models).length > 0) return defaultProvider;
  return [...Object.keys(providers), ...(preferred ? [preferred] : []), ...AGENTS].find((name) => {
    const settings = providersOf(config).get(name);
    return settings && 'env' in settings && isInstalled(settings, config);
  });
}

function isOurs(state: string): boolean {
  try {
    const stats = lstatSync(state, { throwIfNoEntry: false });
    accessSync(stats ? state : dirname(state), constants.W_OK);
    return !stats || (stats.isDirectory() && !StoreView.cameFromElsewhere(state));
  } catch {
    return false;
  }
}
