import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { resolveConfig } from '../config/resolve.js';
import type { Config } from '../config/schema.js';
import type { Runtime } from '../contract/runtime.js';
import { type Figures, figuresOf, type Outcome, timeRun } from './figures.js';
import type { Script } from './scripted-model.js';

const FILES = ['first.txt', 'second.txt'];
const CONTENT = 'A file for the benchmark.';
const CHUNKS = Array.from({ length: 100 }, (_, index) => `word${index}.`);
const ANSWER = CHUNKS.join('');
const AIM_MS = 2000;
const MIN_WAVES = 2;

export interface Fixture {
  configAt(concurrency: number): Config;
  close(): Promise<unknown>;
}

/** Puts the files in an empty folder, and serves the scripted model on loopback. */
export async function prepareFixture(folder: string, delayMs: number): Promise<Fixture> {
  for (const name of FILES) writeFileSync(join(folder, name), CONTENT);
  const workerData: Script = { delayMs, files: FILES, content: CONTENT, chunks: CHUNKS };
  const model = new Worker(createRequire(import.meta.url).resolve('#built/src/bench/scripted-model'), { workerData });
  const [port] = await once(model, 'message');
  const models = { default: { model: 'scripted', baseUrl: `http://127.0.0.1:${port}/v1` } };
  return {
    configAt: (concurrency) => resolveConfig({ cwd: folder, models, agents: [], concurrency }),
    close: () => model.terminate(),
  };
}

/** Two waves start the threads, and a third shows how many children would take about two seconds. */
export async function measureLevel(runtime: Runtime, concurrency: number, children?: number): Promise<Level> {
  async function runSome(length: number): ReturnType<typeof timeRun> {
    const { run } = await runtime.submit(Array.from({ length }, () => ({ prompt: 'Read both files, and sum up.' })));
    return timeRun(runtime, run);
  }
  async function fittingCount(): Promise<number> {
    const { wallMs } = await runSome(concurrency);
    return concurrency * Math.max(MIN_WAVES, Math.round(AIM_MS / wallMs));
  }

  await runSome(MIN_WAVES * concurrency);
  const { outcomes, wallMs } = await runSome(children ?? (await fittingCount()));
  const checked = outcomes.map(checkAnswer);
  const problem = checked.find(({ diagnostic }) => diagnostic)?.diagnostic ?? undefined;
  return { figures: figuresOf(String(concurrency), checked, wallMs), problem };
}

interface Level {
  figures: Figures;
  /** Why the first child that failed did so. */
  problem: string | undefined;
}

const checkAnswer = (outcome: Outcome): Outcome =>
  outcome.stopReason === 'completed' && outcome.output !== ANSWER
    ? { ...outcome, stopReason: 'error', diagnostic: 'Its answer is not the one that the model gave.' }
    : outcome;
