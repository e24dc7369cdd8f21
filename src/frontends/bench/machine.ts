import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { resolveConfig } from '../../config/resolve.js';
import type { Config } from '../../config/schema.js';
import type { Runtime } from '../../contract/runtime.js';
import { type Figures, figuresOf, type Outcome, timeRun } from './figures.js';
import type { Script } from './scripted-model.js';

const PROMPT = 'Fetch both pages, and sum up. '.repeat(70);
const PAGE = 'A page for the benchmark. '.repeat(160);
const CHUNKS = Array.from({ length: 25 }, (_, index) => `These are words ${index}. `);
const ANSWER = CHUNKS.join('');
const AIM_MS = 2000;
const MIN_WAVES = 3;

export interface Fixture {
  /** `callMs` is how long the model takes for each call. */
  configAt(concurrency: number, callMs: number): Config;
  close(): Promise<unknown>;
}

/** Serves the scripted model on loopback. */
export async function prepareFixture(folder: string): Promise<Fixture> {
  const { resolve } = createRequire(import.meta.url);
  const workerData: Script = { page: PAGE, chunks: CHUNKS };
  const model = new Worker(resolve('#built/src/frontends/bench/scripted-model'), { workerData });
  const [port] = await once(model, 'message');
  const settings = { cwd: folder, agents: [], tools: [resolve('#built/src/frontends/bench/scripted-tools')] };
  return {
    configAt: (concurrency, callMs) =>
      resolveConfig({
        ...settings,
        concurrency,
        models: { default: { model: String(callMs), baseUrl: `http://127.0.0.1:${port}/v1` } },
      }),
    close: () => model.terminate(),
  };
}

/** One wave starts the threads. Another, where calls are quick, shows how many children would take about two seconds. */
export async function measureLevel(runtime: Runtime, concurrency: number, children?: number): Promise<Level> {
  async function runSome(length: number): ReturnType<typeof timeRun> {
    const { run } = await runtime.submit(Array.from({ length }, () => ({ prompt: PROMPT })));
    return timeRun(runtime, run);
  }

  let wave = await runSome(concurrency);
  if (wave.wallMs < AIM_MS && children === undefined) wave = await runSome(concurrency);
  const { outcomes, wallMs } = await runSome(
    children ?? concurrency * Math.max(MIN_WAVES, Math.round(AIM_MS / wave.wallMs)),
  );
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
