import type { MarkedChild } from '../../../contract/mark.js';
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
  collapsed: ReadonlySet<string>;
}

export class Tree {
  readonly rows = new Map<string, Row>();
  private readonly roots: Row[] = [];

  /** Parents come before their children. A fork whose parent is in another run is a root here. */
  take(children: MarkedChild[]): void {
    for (const child of children) {
      let row = this.rows.get(child.id);
      if (!row) {
        row = new Row(child, this.rows.get(child.parentId ?? ''));
        this.rows.set(child.id, row);
        if (!row.parent) this.roots.push(row);
      }
      row.take(child);
    }
  }

  /** In pre-order. A filter looks inside collapsed rows too. */
  lines({ search, statuses, collapsed }: Filter, isLive: boolean): Line[] {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const isFiltered = words.length > 0 || statuses.size > 0;
    const lines: Line[] = [];
    const visit = (row: Row, level: number): void => {
      const status = row.status(isLive);
      const matches = (statuses.size === 0 || statuses.has(status)) && mentions(row, status, words);
      const length = lines.push({ row, level, matches });
      if (isFiltered || !collapsed.has(row.id)) for (const child of row.children) visit(child, level + 1);
      if (!matches && lines.length === length) lines.pop();
    };
    for (const root of this.roots) visit(root, 0);
    return lines;
  }

  counts(isLive: boolean): Map<Status, number> {
    const counts = new Map<Status, number>();
    for (const row of this.rows.values()) {
      const status = row.status(isLive);
      if (row.summary.mode !== 'client') counts.set(status, (counts.get(status) ?? 0) + 1);
    }
    return counts;
  }
}

function mentions(
  { summary: { label, id, provider, where = '' }, note }: Row,
  status: Status,
  words: string[],
): boolean {
  if (words.length === 0) return true;
  const text = `${label} ${id} ${provider} ${where} ${status} ${note}`.toLowerCase();
  return words.every((word) => text.includes(word));
}
