import { cluster, failover } from './cluster.mjs';
import { reap, stall, timeout } from './faults.mjs';
import { crowd, real, widths } from './real.mjs';
import { forks, memory, nested, scale, steps } from './size.mjs';
import { cpu, external, start } from './speed.mjs';
import { store } from './store.mjs';

export const SCENARIOS = {
  real,
  widths,
  crowd,
  cpu,
  start,
  memory,
  scale,
  steps,
  nested,
  forks,
  external,
  store,
  timeout,
  stall,
  reap,
  cluster,
  failover,
};
