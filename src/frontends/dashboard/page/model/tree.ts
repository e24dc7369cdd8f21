import type { MarkedChild } from '../../../../contract/mark.js';
import { Row, type Status } from './row.js';

export interface Line {
  row: Row;
  level: number;
  /** False for an ancestor that is only there to show where a match is. */
  matches: boolean;
}

export interface Filter {
  search: string;
  statuses: ReadonlySet<Status>;
  /** More tests that a row must pass. */
  tests: ((row: Row) => boolean)[];
  collapsed: ReadonlySet<string>;
}

/** `tasks` are what `offshoot results` lists, and `delegated` the children under them. */
export interface Count {
  tasks: number;
  delegated: number;
}

export class Tree {
  readonly rows = new Map<string, Row>();
  private readonly roots: Row[] = [];
  private isSorted = false;

  /** Parents come before their children. A fork whose parent is in another run is a root here. */
  take(children: MarkedChild[]): void {
    for (const child of children) {
      let row = this.rows.get(child.id);
      if (!row) {
        row = new Row(child, this.rows.get(child.parentId ?? ''), this.rows.size);
        this.rows.set(child.id, row);
        if (!row.parent) this.roots.push(row);
      }
      row.take(child);
    }
  }

  /**
   * Orders siblings by a key, lowest first, or else as they were made. It sorts in place, since sorting again after a
   * small change then takes one pass.
   */
  sort(keyOf: ((row: Row) => number) | undefined): void {
    if (!keyOf && !this.isSorted) return;
    this.isSorted = keyOf !== undefined;
    const keys = new Float64Array(this.rows.size);
    if (keyOf) for (const row of this.rows.values()) keys[row.place] = keyOf(row);
    const compare = (a: Row, b: Row): number => (keys[a.place] ?? 0) - (keys[b.place] ?? 0) || a.place - b.place;
    this.roots.sort(compare);
    for (const { children } of this.rows.values()) if (children.length > 1) children.sort(compare);
  }

  /** In pre-order. A filter looks inside collapsed rows too. */
  lines({ search, statuses, tests, collapsed }: Filter, isLive: boolean): Line[] {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const isFiltered = words.length + statuses.size + tests.length > 0;
    const lines: Line[] = [];
    const isMatch = (row: Row): boolean => {
      const status = row.status(isLive);
      return (
        (statuses.size === 0 || statuses.has(status)) &&
        tests.every((test) => test(row)) &&
        words.every((word) => row.searchText.includes(word) || status.includes(word))
      );
    };
    const visit = (row: Row, level: number): void => {
      const matches = !isFiltered || isMatch(row);
      const length = lines.push({ row, level, matches });
      if (isFiltered || !collapsed.has(row.id)) for (const child of row.children) visit(child, level + 1);
      if (!matches && lines.length === length) lines.pop();
    };
    for (const root of this.roots) visit(root, 0);
    return lines;
  }

  counts(isLive: boolean): Map<Status, Count> {
    const counts = new Map<Status, Count>();
    for (const row of this.rows.values()) {
      if (row.summary.mode === 'client') continue;
      const status = row.status(isLive);
      const count = counts.get(status) ?? { tasks: 0, delegated: 0 };
      count[row.isTask ? 'tasks' : 'delegated']++;
      counts.set(status, count);
    }
    return counts;
  }
}

export const sizeOf = (count: Count | undefined): number => (count ? count.tasks + count.delegated : 0);
