import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { ConfigInput } from './schema.js';

export const CONFIG_NAMES = ['offshoot.yaml', 'offshoot.yml', 'offshoot.json'];

/** Where the user's own config file and the list of trusted folders are kept. */
export function userFolder(): string {
  const { XDG_CONFIG_HOME, APPDATA } = process.env;
  const chosen = XDG_CONFIG_HOME || (process.platform === 'win32' && APPDATA);
  return join(chosen && isAbsolute(chosen) ? chosen : join(homedir(), '.config'), 'offshoot');
}

export const userAgents = (): string => join(homedir(), '.claude', 'agents');

/** Where the stores go that cannot be kept in their project's folder. */
export function userStateFolder(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  const chosen = XDG_STATE_HOME || (process.platform === 'win32' && LOCALAPPDATA);
  return join(chosen && isAbsolute(chosen) ? chosen : join(homedir(), '.local', 'state'), 'offshoot');
}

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
