// SQLite's shared memory and the owners' sockets both end at a machine's edge. So on a network file system, a second
// machine would take a living owner for dead, and damage the store. Each writer therefore shows that it is there.
import { randomBytes } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { hostname, uptime } from 'node:os';
import { join } from 'node:path';
import { StoreError } from '../contract/errors.js';

export const RENEW_MS = 5000;
/** A writer that has not renewed its file for this long has stopped. */
const LAPSE_MS = 30_000;

/** All is in the name, so that the file can be made on a full disk. */
const NAME = /^(?<pid>\d+)\.\w+@(?<boot>[\w-]+)@(?<host>.*)$/;
const BOOT_ID = '/proc/sys/kernel/random/boot_id';

export interface Machine {
  host: string;
  /** Linux's id for this boot, which containers share with their host. Elsewhere, the second at which it booted. */
  boot: string;
}

function thisMachine(): Machine {
  const boot = existsSync(BOOT_ID)
    ? readFileSync(BOOT_ID, 'utf8').trim()
    : String(Math.round(Date.now() / 1000 - uptime()));
  return { host: hostname().replace(/[^\w.-]/g, '_'), boot };
}

/** A laptop's name changes with its network, and its time of boot with its clock, but seldom both at once. */
function isSame(one: Machine, other: Machine): boolean {
  const apart = Math.abs(Number(one.boot) - Number(other.boot));
  return Number.isNaN(apart) ? one.boot === other.boot : apart <= 2 || one.host === other.host;
}

interface Writer extends Machine {
  file: string;
  pid: number;
  renewedAt: number;
}

function writersOf(folder: string): Writer[] {
  const owners = join(folder, 'owners');
  return (existsSync(owners) ? readdirSync(owners, { withFileTypes: true }) : []).flatMap((entry) => {
    const { pid, boot = '', host = '' } = NAME.exec(entry.name)?.groups ?? {};
    const file = join(owners, entry.name);
    return pid && entry.isFile() ? { file, pid: Number(pid), boot, host, renewedAt: renewalOf(file) } : [];
  });
}

/** Opening a file makes a network client ask its server, where `stat` may answer from a cache. */
function renewalOf(file: string): number {
  try {
    const descriptor = openSync(file, 'r');
    const { mtimeMs } = fstatSync(descriptor);
    closeSync(descriptor);
    return mtimeMs;
  } catch (error) {
    if (isGone(error)) return 0;
    throw error;
  }
}

const isGone = (error: unknown): boolean => ['ENOENT', 'ESTALE'].includes((error as NodeJS.ErrnoException).code ?? '');

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Throws if another machine is writing to the store. Otherwise it gives the writers that have lapsed. */
export function refuseOtherMachines(folder: string, machine = thisMachine(), now = Date.now()): Writer[] {
  const writers = writersOf(folder);
  const other = writers.find((writer) => now - writer.renewedAt < LAPSE_MS && !isSame(writer, machine));
  if (!other) return writers.filter((writer) => now - writer.renewedAt >= LAPSE_MS);
  throw new StoreError(
    `The state folder ${folder} is in use on another machine, ${other.host}, and only one machine can use it at a time. ` +
      `Run this there, or choose a folder on a local disk with --state. If that machine has stopped, try again in ${LAPSE_MS / 1000} seconds.`,
  );
}

/** A process's sign that it writes to a store. Making it throws if another machine does. */
export class Presence {
  private readonly file: string;
  private renewedAt = Date.now();

  constructor(
    private readonly folder: string,
    private readonly machine = thisMachine(),
  ) {
    const name = `${process.pid}.${randomBytes(4).toString('hex')}@${machine.boot}@${machine.host}`;
    this.file = join(folder, 'owners', name);
    mkdirSync(join(folder, 'owners'), { recursive: true, mode: 0o700 });
    // Made before looking, so that of two machines that come together, at least one sees the other.
    writeFileSync(this.file, '', { mode: 0o600 });
    try {
      for (const lapsed of this.refuseOthers())
        if (!isSame(lapsed, machine) || !isRunning(lapsed.pid)) rmSync(lapsed.file, { force: true });
    } catch (error) {
      this.end();
      throw error;
    }
  }

  /** Says whether this process may still write. It may not once another machine has taken it for stopped. */
  renew(now = Date.now()): boolean {
    const silentMs = Math.abs(now - this.renewedAt);
    if (silentMs < RENEW_MS / 2) return true;
    try {
      writeFileSync(this.file, '.', { flag: 'r+' });
      if (silentMs > LAPSE_MS / 2) this.refuseOthers();
      this.renewedAt = now;
      return true;
    } catch (error) {
      return !isGone(error) && !(error instanceof StoreError);
    }
  }

  end(): void {
    try {
      rmSync(this.file, { force: true });
    } catch {
      // It lapses by itself.
    }
  }

  /** Goes by our own file's time, which comes from the same clock as the others'. */
  private refuseOthers(): Writer[] {
    return refuseOtherMachines(this.folder, this.machine, renewalOf(this.file));
  }
}
