interface Held {
  id: string;
  /** How many of the tasks that it comes after are still open. */
  waitsFor: number;
}

/** Stored tasks that come after others which are still open. Only their ids are in memory. */
export class HeldTasks {
  private readonly byEarlierTask = new Map<string, Held[]>();
  private readonly ready = new Set<string>();

  hold(id: string, open: string[]): void {
    const held = { id, waitsFor: open.length };
    for (const earlier of open) {
      const others = this.byEarlierTask.get(earlier);
      if (others) others.push(held);
      else this.byEarlierTask.set(earlier, [held]);
    }
  }

  /** Gives the tasks that now wait for nothing, unless they have joined a list that it gave before and is still being read. */
  release(ended: string): Iterable<string> | undefined {
    const isBeingRead = this.ready.size > 0;
    for (const held of this.byEarlierTask.get(ended) ?? []) if (--held.waitsFor === 0) this.ready.add(held.id);
    this.byEarlierTask.delete(ended);
    return isBeingRead || this.ready.size === 0 ? undefined : this.readReady();
  }

  private *readReady(): Generator<string> {
    try {
      for (const id of this.ready) {
        yield id;
        this.ready.delete(id);
      }
    } finally {
      // After a pause, the resume reads them from the store again.
      this.ready.clear();
    }
  }
}
