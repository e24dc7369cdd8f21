import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { userFolder } from '../../config/paths.js';
import type { Config } from '../../config/schema.js';
import { secretsOf, writtenHeaders } from '../../config/secrets.js';
import type { FileRules } from '../../contract/policy.js';
import { readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame, repositoryOf } from '../../util/files/paths.js';
import { loadedBy } from './imports.js';

const known = new WeakMap<Config, string[]>();

export function fileRules(config: Config): FileRules {
  // A header's value may be too short to redact, so a file that has one is found by the header's name.
  const secrets = [...secretsOf(config), ...writtenHeaders(config)];
  const holdsKey = (file: string): boolean => {
    const text = secrets.length > 0 && /\.(ya?ml|json)$/i.test(file) ? readIfThere(realOrSame(file)) : '';
    return secrets.some((secret) => text.includes(secret));
  };
  const programs = [...Object.values(config.models).map((model) => model.package), ...serverFiles(config)];
  const files = [...config.sources, ...programs.flatMap((path) => (path && isAbsolute(path) ? path : []))];
  const locked = [...files, ...codeBehind(files, config), ...hookFolders(config.cwd)];
  return {
    hidden: [config.state, userFolder(), ...config.hidden, ...config.sources.filter(holdsKey)].map(realOrSame),
    // A link is locked as well as what it leads to.
    locked: [...new Set(locked.flatMap((path) => [path, realOrSame(path)]))],
    allowRead: config.allowRead,
    worktrees: join(realOrSame(config.state), 'worktrees'),
    commands: { readable: config.readable, cache: config.cache, cacheHome: join(realOrSame(config.state), 'caches') },
  };
}

/**
 * What those files load runs outside the sandbox too, as does Offshoot itself where the project has installed it. A
 * read-only config needs this as well, since a stored child keeps the sandbox that it was created with.
 */
function codeBehind(files: string[], config: Config): string[] {
  const code = known.get(config) ?? [...loadedBy(files), ...ownCode(config)];
  known.set(config, code);
  return code;
}

function ownCode({ cwd, sandbox }: Config): string[] {
  const own = fileURLToPath(import.meta.url);
  const packages = /^.*?[\\/]node_modules(?=[\\/])/.exec(own)?.[0];
  if (!packages || !isWithin(realOrSame(cwd), packages)) return [];
  // Listing our dependencies slows the start. Under `read-only` no new child writes, so all packages are locked.
  return sandbox === 'read-only' ? [packages] : loadedBy([own]);
}

/** MCP servers and external agents run outside the sandbox, so a child must not rewrite their programs. */
function serverFiles({ mcpServers, providers, cwd }: Config): string[] {
  return [...Object.values(mcpServers), ...Object.values(providers)].flatMap((server) => {
    const { command = '', args = [] } = 'command' in server ? server : {};
    return [command, ...args.filter((arg) => /\.([cm]?[jt]s|py|rb|sh)$/.test(arg)).map((arg) => resolve(cwd, arg))];
  });
}

function hookFolders(cwd: string): string[] {
  const top = repositoryOf(cwd);
  if (!top) return [];
  const settings = [join(top, '.git', 'config'), join(homedir(), '.gitconfig')].map((file) =>
    readIfThere(realOrSame(file)),
  );
  return [...settings.join('\n').matchAll(/^\s*hooksPath\s*=\s*"?(.+?)"?\s*$/gim)].map(([, path = '']) =>
    resolve(top, path.replace(/^~(?=\/)/, homedir())),
  );
}
