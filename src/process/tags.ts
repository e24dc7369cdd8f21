import { randomInt } from 'node:crypto';
import { findExecutable } from './executable.js';
import { readProc } from './proc.js';
import type { ProcessOptions } from './supervised.js';

// A tag is a number that a process passes on to all its descendants, whatever session or parent they end up with. It
// travels in the environment, and on Linux also as the limit on file locks: the kernel no longer enforces that limit,
// and a daemon that clears or overwrites its environment still keeps it.

/** Holds the tags of every Offshoot above a process, outermost first. */
const VARIABLE = 'OFFSHOOT_PROCESS_TAGS';
const IN_ENVIRONMENT = new RegExp(`(?:^|[\\0 ])${VARIABLE}=([\\d,]+)`);
const IN_LIMITS = /^Max file locks +(7\d{18}) /m;
const SERIAL_DIGITS = 7;

/** The start of all of one supervisor's tags. With a serial number it still fits in a 63-bit limit. */
export const newTagPrefix = (): string => `7${randomInt(1e10, 1e11)}`;

export const tagOf = (prefix: string, serial: number): string =>
  prefix + String(serial % 10 ** SERIAL_DIGITS).padStart(SERIAL_DIGITS, '0');

export const tagsInEnvironment = (text: string): string[] => IN_ENVIRONMENT.exec(text)?.[1]?.split(',') ?? [];

export const tagInLimits = (text: string): string | undefined => IN_LIMITS.exec(text)?.[1];

/** How to start a process so that it carries a tag. */
export function tagged(options: ProcessOptions, tag: string): ProcessOptions {
  const { command, args = [], cwd } = options;
  const env = { ...options.env, [VARIABLE]: [process.env[VARIABLE], tag].filter(Boolean).join(',') };
  // A command that is not there is started as it is, so that the system says why it cannot be.
  const file = prlimit && findExecutable(command, env, cwd);
  if (!prlimit || !file) return { ...options, env };
  return { ...options, env, command: prlimit, args: [`--locks=${tag}:`, '--', file, ...args] };
}

const mayRaiseLockLimit = /^Max file locks +\S+ +unlimited/m.test(readProc('self', 'limits'));
const prlimit = mayRaiseLockLimit ? findExecutable('prlimit', { PATH: '/usr/bin:/bin' }) : undefined;
