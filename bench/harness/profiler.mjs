import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { treeOf } from './processes.mjs';

const WRITE_MS = 3000;

/** Makes the hosts that this process starts load profile.cjs too, by standing in for the Node that runs them. */
export function profileHosts() {
  const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const settings = ['NODE_OPTIONS', 'BENCH_PROFILE'].map((name) => `${name}=${quoted(process.env[name])}`).join(' ');
  writeFileSync('node', `#!/bin/sh\n${settings} exec ${quoted(process.execPath)} "$@"\n`, { mode: 0o755 });
  process.execPath = resolve('node');
  return {
    async save() {
      // The reaper, a sleeping shell, is the one process that has used no CPU.
      for (const { pid, cpuMs } of treeOf(process.pid)) if (cpuMs > 20) process.kill(pid, 'SIGUSR2');
      await setTimeout(WRITE_MS);
    },
  };
}
