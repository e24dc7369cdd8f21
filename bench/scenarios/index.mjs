import { cluster, failover } from './cluster.mjs';
import { reap, stall, timeout } from './faults.mjs';
import { crowd, real, schema, slow, widths } from './real.mjs';
import { rerun } from './rerun.mjs';
import { rows } from './rows.mjs';
import { forks, nested, scale, steps } from './size.mjs';
import { cpu, external, start } from './speed.mjs';
import { store } from './store.mjs';
import { table } from './table.mjs';
import { command, search } from './tools.mjs';
import { workflow } from './workflow.mjs';
import { worktrees } from './worktrees.mjs';

export const SCENARIOS = {
  real,
  widths,
  schema,
  slow,
  rerun,
  crowd,
  cpu,
  start,
  scale,
  steps,
  nested,
  forks,
  workflow,
  command,
  search,
  worktrees,
  external,
  store,
  table,
  rows,
  timeout,
  stall,
  reap,
  cluster,
  failover,
};
