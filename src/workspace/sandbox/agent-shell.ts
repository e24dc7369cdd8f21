import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { findExecutable } from '../../process/executable.js';
import { isWithin } from '../../util/files/paths.js';
import { shellQuoted } from '../../util/text.js';
import { offline, SHELL_FOLDER } from './confine.js';

export const exportLines = (variables: Record<string, string>): string[] =>
  Object.entries(variables).map(([name, value]) => `export ${name}=${shellQuoted(value)}`);

/**
 * A confined agent keeps the network and its login, which its commands must not have. So it is given a `bash` that
 * drops both. Returns the folder of that `bash`, and the variables that make the agent find it.
 */
export async function writeOfflineShell(
  scratch: string,
  { cwd, env }: { cwd: string; env: Record<string, string> },
  logins: string[],
  withheldVariables: string[],
  variables: Record<string, string>,
): Promise<{ folder: string; env: Record<string, string> } | undefined> {
  const bash = findExecutable('bash', env);
  if (!bash) return undefined;
  const folder = join(scratch, 'shell');
  const hidden = logins.filter((path) => existsSync(path) && !isWithin(path, cwd));
  await mkdir(folder);
  const script = [
    '#!/bin/sh',
    // The agent's own launcher may be a script, which must keep the network.
    `case $1 in [!-]*) exec ${shellQuoted(bash)} "$@" ;; esac`,
    // Not left to bubblewrap, whose own environment a command can read.
    ...withheldVariables.map((name) => `unset ${name}`),
    ...exportLines(variables),
    `SHELL=${shellQuoted(bash)} exec ${[...offline([SHELL_FOLDER, ...hidden]), bash].map(shellQuoted).join(' ')} "$@"`,
  ];
  await writeFile(join(folder, 'bash'), `${script.join('\n')}\n`, { mode: 0o700 });
  return { folder, env: { PATH: `${SHELL_FOLDER}${delimiter}${env.PATH}`, SHELL: join(SHELL_FOLDER, 'bash') } };
}
