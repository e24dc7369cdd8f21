import type { SubagentResult } from '../contract/result.js';
import { type Database, openTemporary, type Statement } from '../store/database.js';

const MAX_IN_MEMORY = 1000;

/** Puts results in their tasks' order. One late task can hold up all the others, so most of those wait on disk. */
export class InOrder {
  private readonly held = new Map<number, SubagentResult>();
  private overflow: Overflow | undefined;
  private next = 0;
  private last = -1;

  constructor(private readonly maxInMemory = MAX_IN_MEMORY) {}

  /** Gives the results that are due now. */
  *add(result: SubagentResult): Generator<SubagentResult> {
    const { index } = result;
    if (index === null || index < this.next) return yield result;
    this.last = Math.max(this.last, index);
    if (index === this.next || this.held.size < this.maxInMemory) this.held.set(index, result);
    else {
      this.overflow ??= new Overflow();
      this.overflow.put(index, result);
    }
    for (let due = this.take(); due; due = this.take()) {
      this.next++;
      yield due;
    }
  }

  *rest(): Generator<SubagentResult> {
    try {
      for (; this.next <= this.last; this.next++) yield* [this.take() ?? []].flat();
    } finally {
      this.overflow?.db.close();
    }
  }

  private take(): SubagentResult | undefined {
    const result = this.held.get(this.next) ?? this.overflow?.get(this.next);
    this.held.delete(this.next);
    return result;
  }
}

class Overflow {
  readonly db: Database = openTemporary('CREATE TABLE held (n INTEGER PRIMARY KEY, result TEXT)');
  private readonly insert: Statement = this.db.prepare('REPLACE INTO held VALUES (?, ?)');
  private readonly select: Statement = this.db.prepare('SELECT result FROM held WHERE n = ?').raw();

  put(index: number, result: SubagentResult): void {
    this.insert.run([index, JSON.stringify(result)]);
  }

  get(index: number): SubagentResult | undefined {
    const row = this.select.get([index]) as [string] | undefined;
    return row && JSON.parse(row[0]);
  }
}
