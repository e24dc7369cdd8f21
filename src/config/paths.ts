import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { ConfigInput } from './schema.js';

export const CONFIG_NAMES = ['offshoot.yaml', 'offshoot.yml', 'offshoot.json'];

function ourFolder(xdg: string, windows: string, usual: string): string {
  const chosen = process.env[xdg] || (process.platform === 'win32' && process.env[windows]);
  return join(chosen && isAbsolute(chosen) ? chosen : join(homedir(), usual), 'offshoot');
}

export const userFolder = (): string => ourFolder('XDG_CONFIG_HOME', 'APPDATA', '.config');

/** Where a store goes that cannot be kept in its project's folder. */
export const userStateFolder = (): string => ourFolder('XDG_STATE_HOME', 'LOCALAPPDATA', '.local/state');

export const userAgents = (): string => join(homedir(), '.claude', 'agents');

/** Makes each path among the settings absolute, and adds no setting that was absent. */
export function absolutePaths<Written extends ConfigInput>(settings: Written, base: string): Written {
  const path = (text: string): string =>
    /^~([/\\]|$)/.test(text) ? join(homedir(), text.slice(1)) : resolve(base, text);
  // A bare name is a program on the PATH, or a package.
  const pathOrName = (text: string): string => (/^(\.\.?|~)[/\\]/.test(text) ? path(text) : text);
  const command = (text: string): string => (/[/\\]/.test(text) ? path(text) : text);

  const copy = structuredClone(settings);
  if (copy.cwd) copy.cwd = path(copy.cwd);
  if (copy.state) copy.state = path(copy.state);
  if (copy.tools) copy.tools = copy.tools.map(path);
  if (copy.readable) copy.readable = copy.readable.map(path);
  // A relative one is a path in each worktree.
  if (copy.cache) copy.cache = copy.cache.map((text) => (text.startsWith('~') ? path(text) : text));
  if (copy.agents) copy.agents = copy.agents.map(path);
  for (const model of Object.values(copy.models ?? {})) {
    if (model.package) model.package = pathOrName(model.package);
  }
  for (const program of [...Object.values(copy.providers ?? {}), ...Object.values(copy.mcpServers ?? {})]) {
    if ('command' in program && program.command) program.command = command(program.command);
    if ('writable' in program && program.writable) program.writable = program.writable.map(path);
  }
  return copy;
}
