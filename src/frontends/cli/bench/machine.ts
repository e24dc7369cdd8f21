import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { invalid } from '../../../contract/errors.js';
import { messageOf } from '../../../util/errors.js';
import type { Figures, MachineFigures } from '../../bench/figures.js';
import { measureLevel, prepareFixture } from '../../bench/machine.js';
import { number } from '../../bench/table.js';
import { note } from '../output/streams.js';
import { runPhase } from './phase.js';

export interface MachineFlags {
  state?: string;
  concurrency?: number[];
  children?: number;
  delay?: number;
}

const LEVELS = [16, 200, 1000];
const CALL_MS = 1000;
/** A model that answers at once fills the cores with few children. */
const INSTANT_LEVEL = 32;
const MAX = { concurrency: 10_000, children: 100_000 };

/** Each concurrency gets a runtime of its own. After a signal, it gives those that were finished. */
export async function measureMachine({
  state,
  concurrency = LEVELS,
  children,
  delay,
}: MachineFlags): Promise<MachineFigures> {
  if (Math.max(...concurrency) > MAX.concurrency) throw invalid(`--concurrency can be at most ${MAX.concurrency}.`);
  if ((children ?? 0) > MAX.children) throw invalid(`--children can be at most ${MAX.children}.`);
  const folder = scratchIn(resolve(state ?? tmpdir()));
  const fixture = await prepareFixture(folder);
  const measured: MachineFigures = { delayMs: delay ?? CALL_MS, sides: [] };

  const measure = (level: number, callMs: number, keep: (figures: Figures) => void): Promise<boolean> =>
    runPhase(fixture.configAt(level, callMs), async ({ runtime, stopped }) => {
      const { figures, problem } = await measureLevel(runtime, level, children);
      stopped.throwIfAborted();
      keep(figures);
      const what = `${level} at a time${callMs > 0 ? '' : ', with an instant model'}`;
      note(`  ${what}: ${number(figures.perSecond)} a second${problem ? `. Some failed: ${problem}` : ''}`);
    });

  note('Measuring this machine with a scripted model: no key, no network, no cost.');
  try {
    for (const level of concurrency.toSorted((a, b) => a - b)) {
      if (!(await measure(level, measured.delayMs, (figures) => measured.sides.push(figures)))) return measured;
    }
    if (delay === undefined) await measure(INSTANT_LEVEL, 0, (instant) => Object.assign(measured, { instant }));
    return measured;
  } finally {
    await fixture.close();
  }
}

function scratchIn(parent: string): string {
  try {
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(parent, 'offshoot-bench-'));
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
    return folder;
  } catch (error) {
    throw invalid(`Cannot work in ${parent}: ${messageOf(error)}. Name another folder with --state.`);
  }
}
