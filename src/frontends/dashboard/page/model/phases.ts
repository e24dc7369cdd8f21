import type { Row, Status } from './row.js';

/** A stage of a workflow. Its spending includes that of its agents' own children. */
export interface Phase {
  title: string;
  /** Those that the script itself started, by status. */
  agents: Map<Status, number>;
  tokens: number;
  cost: number;
}

/** In the order that they began. */
export function phasesOf(rows: Iterable<Row>, isLive: boolean): Phase[] {
  const phases = new Map<string, Phase>();
  for (const row of rows) {
    const title = row.summary.phase;
    if (title === undefined) continue;
    const phase = phases.get(title) ?? { title, agents: new Map(), tokens: 0, cost: 0 };
    const status = row.status(isLive);
    phase.agents.set(status, (phase.agents.get(status) ?? 0) + 1);
    phases.set(title, phase);
    phase.tokens += row.total.tokens;
    phase.cost += row.total.cost;
    // An agent may be a workflow with phases of its own, and what is spent counts in the nearest one only.
    const outer = phases.get(row.parent?.phase ?? '');
    if (!outer) continue;
    outer.tokens -= row.total.tokens;
    outer.cost = Math.max(0, outer.cost - row.total.cost);
  }
  return [...phases.values()];
}
