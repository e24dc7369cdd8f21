import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { readProc } from './proc.js';
import { StartTimes } from './start-times.js';
import { tagInLimits, tagsInEnvironment } from './tags.js';

export interface Entry {
  pid: number;
  parent: number;
  /** Its session or, where that is not shown, its group. Only a descendant of the founder can be in either. */
  session: number;
  /** In the table's own unit. Ids are reused, but `pid` and this together name one process. */
  started: number;
  tags: string[];
  /** The one tag in its limits, unless that is the tag of an Offshoot above us. */
  limitTag?: string;
}

export interface ProcessTable {
  /** It may not show a process's tags, or may show no process at all. */
  isPartial: boolean;
  /** When this process started. Nothing older can be ours. */
  ownStart(): number;
  list(since: number): Promise<Entry[]>;
  isCurrent(entry: Entry): boolean;
}

const READS_PER_TURN = 32;
const MAX_LISTINGS = 8;

function readStat(pid: number | 'self'): Pick<Entry, 'parent' | 'session' | 'started'> | undefined {
  const stat = readProc(pid, 'stat');
  // The fields of proc_pid_stat(5) from the third on. The second is a name that may hold anything.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
  const isDead = /[ZX]/.test(fields[0] ?? '') && Number(fields[17]) <= 1;
  if (stat === '' || isDead) return undefined;
  return { parent: Number(fields[1]), session: Number(fields[3]), started: Number(fields[19]) };
}

const startTimes = new StartTimes();

/** The last field of proc_loadavg(5). */
const lastId = (): number => Number(readProc('.', 'loadavg').split(' ')[4]) || 0;

const procfs: ProcessTable = {
  isPartial: false,
  ownStart: () => readStat('self')?.started ?? 0,
  isCurrent: ({ pid, started }) => readStat(pid)?.started === started,

  async list(since) {
    const inherited = tagInLimits(readProc('self', 'limits'));
    const seen = new Set<number>();
    const entries: Entry[] = [];
    // A process that forks and exits while we read leaves a child that only the next listing shows.
    for (let listing = 0, missed = true; missed && listing < MAX_LISTINGS; listing++) {
      missed = false;
      const ids = readdirSync('/proc').map(Number);
      startTimes.advance(lastId(), performance.now());
      for (const pid of ids) {
        if (Number.isNaN(pid) || seen.has(pid) || (startTimes.get(pid) ?? since) < since) continue;
        if (seen.add(pid).size % READS_PER_TURN === 0) await setImmediate();
        const stat = readStat(pid);
        if (stat) startTimes.set(pid, stat.started);
        if (stat && stat.started < since) continue;
        missed = true;
        if (!stat) continue;
        const limitTag = tagInLimits(readProc(pid, 'limits'));
        const tags = tagsInEnvironment(readProc(pid, 'environ'));
        entries.push({ pid, ...stat, tags, ...(limitTag !== inherited && { limitTag }) });
      }
    }
    return entries;
  },
};

/** For macOS and the BSDs, where `ps` prints each process's environment after its command, unless it is one of Apple's own. */
const ps: ProcessTable = {
  isPartial: true,
  ownStart: () => 0,
  isCurrent: () => true,

  async list() {
    const args = [process.platform === 'darwin' ? '-E' : '-e', '-xww', '-o', 'pid=,ppid=,pgid=,state=,command='];
    let stdout = '';
    try {
      ({ stdout } = await promisify(execFile)('/bin/ps', args, { maxBuffer: 2 ** 28 }));
    } catch (error) {
      // It is setuid, so it never runs inside another program's sandbox, and it is no use to try again.
      if (!['EPERM', 'EACCES', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
    return [...stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ].*$/gm)].map(([line, pid, parent, group]) => ({
      pid: Number(pid),
      parent: Number(parent),
      session: Number(group),
      started: 0,
      tags: tagsInEnvironment(line),
    }));
  },
};

export const systemTable: ProcessTable = process.platform === 'linux' ? procfs : ps;
