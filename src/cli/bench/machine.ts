import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Figures } from '../../bench/figures.js';
import { measureLevel, prepareFixture } from '../../bench/machine.js';
import { number } from '../../bench/table.js';
import { invalid, messageOf } from '../../contract/errors.js';
import { note } from '../output/streams.js';
import { runPhase } from './phase.js';

export interface MachineFlags {
  state?: string;
  concurrency?: number[];
  children?: number;
  delay?: number;
}

const LEVELS = [1, 4, 16, 32, 64, 128];
const MAX = { concurrency: 4096, children: 100_000 };

/** Each concurrency gets a runtime of its own. After a signal, it gives those that were finished. */
export async function measureMachine({
  state,
  concurrency = LEVELS,
  children,
  delay = 0,
}: MachineFlags): Promise<Figures[]> {
  if (Math.max(...concurrency) > MAX.concurrency) throw invalid(`--concurrency can be at most ${MAX.concurrency}.`);
  if ((children ?? 0) > MAX.children) throw invalid(`--children can be at most ${MAX.children}.`);
  const folder = scratchIn(resolve(state ?? tmpdir()));
  const fixture = await prepareFixture(folder, delay);
  const sides: Figures[] = [];
  note('Measuring this machine with a scripted model: no key, no network, no cost.');
  try {
    for (const level of concurrency.toSorted((a, b) => a - b)) {
      const goesOn = await runPhase(fixture.configAt(level), async ({ runtime, stopped }) => {
        const { figures, problem } = await measureLevel(runtime, level, children);
        stopped.throwIfAborted();
        sides.push(figures);
        note(
          `  ${level} at a time: ${number(figures.perSecond)} a second${problem ? `. Some failed: ${problem}` : ''}`,
        );
      });
      if (!goesOn) break;
    }
  } finally {
    await fixture.close();
  }
  return sides;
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
