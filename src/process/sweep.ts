import { setTimeout } from 'node:timers/promises';
import { attempt } from '../util/errors.js';
import { type Entry, type ProcessTable, systemTable } from './table.js';

/** A process that is stuck in the kernel outlasts SIGKILL. It will die when it wakes, so nobody waits for it. */
const MAX_WAIT_MS = 3000;
const PAUSE_MS = 5;

/** The processes with a tag that starts with `prefix` or in `group`, and those that can only be their descendants. */
export function taggedProcesses(entries: readonly Entry[], prefix: string, group?: number): Entry[] {
  const members = new Set(
    entries.filter(
      ({ tags, limitTag = '', session }) =>
        session === group || [...tags, limitTag].some((tag) => tag.startsWith(prefix)),
    ),
  );
  for (const member of members) {
    for (const other of entries) {
      const isChild = other.parent === member.pid && other.started >= member.started;
      // Session 0 stands for any that was founded outside our PID namespace.
      const sharesSession = member.session !== 0 && other.session === member.session;
      // A member with another tag in its limits was started by a nested Offshoot.
      const sharesTag = member.limitTag !== undefined && other.limitTag === member.limitTag;
      if (isChild || sharesSession || sharesTag) members.add(other);
    }
  }
  return [...members];
}

/** Finds and kills tagged processes. Sweeps that run at the same time share one reading of the process table. */
export class Sweeper {
  private current: Promise<unknown> = Promise.resolve();
  private next: Promise<Entry[]> | undefined;

  constructor(
    readonly since = systemTable.ownStart(),
    private readonly table: ProcessTable = systemTable,
  ) {}

  get needsGroups(): boolean {
    return this.table.isPartial;
  }

  /** Resolves once all processes with such a tag are gone, and those of a `group` that we began. Never rejects. */
  async sweep(prefix: string, group?: number): Promise<void> {
    const deadline = performance.now() + MAX_WAIT_MS;
    for (;;) {
      const isClear = await this.list().then(
        (entries) => !taggedProcesses(entries, prefix, group).map(this.kill, this).includes(true),
        () => false,
      );
      // Only now, since the table shows what its members started only while they live.
      if (group) attempt(() => process.kill(-group, 'SIGKILL'));
      if (isClear || performance.now() > deadline) return;
      await setTimeout(PAUSE_MS);
    }
  }

  /** A reading of the table that begins after this call. */
  private list(): Promise<Entry[]> {
    this.next ??= this.current.then(() => {
      this.next = undefined;
      const listing = this.table.list(this.since);
      this.current = listing.catch(() => undefined);
      return listing;
    });
    return this.next;
  }

  /** Returns whether to read the table again: a process may fork just before it is killed or ends. */
  private kill(entry: Entry): boolean {
    try {
      if (this.table.isCurrent(entry)) process.kill(entry.pid, 'SIGKILL');
      return true;
    } catch (error) {
      return (error as NodeJS.ErrnoException).code !== 'EPERM';
    }
  }
}

/** For the reaper. */
export const cleanUp = ({ tag, group }: { tag: string; group: number }): Promise<void> =>
  new Sweeper().sweep(tag, group);
