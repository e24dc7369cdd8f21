import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { isWithin } from '../../src/files/paths.js';
import { findExecutable } from '../../src/process/executable.js';
import { offline, SHELL_FOLDER } from '../../src/sandbox/confine.js';
import type { Job } from './backend.js';
import { withheldFrom } from './environment.js';

export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * A confined agent keeps the network and its login, which its commands must not have. So it is given a `bash` that
 * sheds both. Returns that one's folder, and the variables that make the agent find it.
 */
export async function shellFor(
  job: Job,
  env: Record<string, string>,
  logins: string[],
): Promise<{ folder: string; env: Record<string, string> } | undefined> {
  const bash = findExecutable('bash', env);
  if (!bash) return undefined;
  const folder = join(job.scratch, 'shell');
  const hidden = logins.filter((path) => existsSync(path) && !isWithin(path, job.cwd));
  await mkdir(folder);
  const script = [
    '#!/bin/sh',
    // The agent's own launcher may be a script, which must keep the network.
    `case $1 in [!-]*) exec ${quoted(bash)} "$@" ;; esac`,
    // Not left to bubblewrap, whose own environment a command can read.
    ...withheldFrom(job, env).map((name) => `unset ${name}`),
    `SHELL=${quoted(bash)} exec ${[...offline([SHELL_FOLDER, ...hidden]), bash].map(quoted).join(' ')} "$@"`,
  ];
  await writeFile(join(folder, 'bash'), `${script.join('\n')}\n`, { mode: 0o700 });
  return { folder, env: { PATH: `${SHELL_FOLDER}${delimiter}${env.PATH}`, SHELL: join(SHELL_FOLDER, 'bash') } };
}
