import { describe, expect, it } from 'vitest';
import { measure } from '../../bench/harness/processes.mjs';

/** Uses 500 ms of CPU, by its own clock, and 200 MB. It then says so, and waits for its input to close. */
const BURNER = `
  globalThis.kept = Buffer.alloc(200 * 2 ** 20, 1);
  const used = () => process.cpuUsage().user + process.cpuUsage().system;
  while (used() < 500_000);
  console.log('done');
  process.stdin.resume();`;

/** Starts the burner in a session of its own, as a host is, and does `last` once the test has seen it. */
function withBurner(last: string) {
  const parent = `
    const burner = require('node:child_process').spawn(process.execPath, ['-e', ${JSON.stringify(BURNER)}], { detached: true });
    process.once('SIGUSR2', () => { ${last} });
    burner.stdout.once('data', () => console.log('ready'));`;
  const run = measure([process.execPath, '-e', parent], {});
  return run.printed(/ready/).then(() => {
    run.sample();
    run.stop('SIGUSR2');
    return run.finished;
  });
}

describe.runIf(process.platform === 'linux')("the benchmark's accounting", () => {
  it('counts the CPU and memory of a detached process that was killed', async () => {
    const { cpuMs, peakMb } = await withBurner(`burner.kill('SIGKILL')`);
    expect(cpuMs).toBeGreaterThanOrEqual(480);
    expect(peakMb).toBeGreaterThan(200);
  });

  it('refuses a trial in which a process was never reaped', async () => {
    await expect(withBurner('process.exit()')).rejects.toThrow('escaped the count');
  });
});
