import { access } from 'node:fs';

const BLOCKED_MS = 2000;

/** All threads of a process share libuv's pool, so one tool can block everyone's file calls. This tries one of its own. */
export class FileCallWatch {
  private triedAt: number | undefined;

  constructor(private readonly onBlocked: () => void) {}

  look(): void {
    if (this.triedAt === undefined) {
      this.triedAt = performance.now();
      access('.', () => {
        this.triedAt = undefined;
      });
    } else if (performance.now() - this.triedAt > BLOCKED_MS) {
      this.triedAt = Number.POSITIVE_INFINITY;
      this.onBlocked();
    }
  }
}
