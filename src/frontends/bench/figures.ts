import type { SubagentResult, SubagentStopReason } from '../../contract/result.js';
import type { Runtime } from '../../contract/runtime.js';
import { addUsage, NO_USAGE, type Usage } from '../../contract/usage.js';

export interface Outcome
  extends Pick<SubagentResult, 'id' | 'label' | 'stopReason' | 'diagnostic' | 'durationMs' | 'reused'> {
  /** Shortened. The store has all of it. */
  output: string;
  queueMs: number;
  /** Present if something says whether an answer is right. */
  passed?: boolean;
  /** With its descendants'. */
  usage: Usage;
}

export interface Percentiles {
  p50: number;
  p90: number;
  p99: number;
}

export interface Score {
  passed: number;
  passRate: number;
  /** Holds the true rate 95 times in 100. */
  interval: [low: number, high: number];
  /** All that was spent, over the passes. Null with no pass, or no price. */
  costPerPass: number | null;
  tokensPerPass: number | null;
  repeats: number;
}

/** One provider, or one concurrency. */
export interface Figures {
  name: string;
  tasks: number;
  stopReasons: Partial<Record<SubagentStopReason, number>>;
  wallMs: number;
  /** Completed children only, so that failing fast wins nothing. */
  perSecond: number;
  /** Likewise, and null if none completed. */
  latencyMs: Percentiles | null;
  queueMs: Percentiles | null;
  score?: Score;
  usage: Usage;
}

export interface Side extends Figures {
  run: string;
  /** In the tasks' order. */
  outcomes: Outcome[];
}

export interface MachineFigures {
  /** How long each model call took. */
  delayMs: number;
  sides: Figures[];
  /** The same work with a model that answers at once. */
  instant?: Figures;
}

export type Report = { date: string; machine: string } & (
  | ({ kind: 'machine' } & MachineFigures)
  | { kind: 'providers'; sides: Side[] }
);

const OUTPUT_CHARS = 2000;

/** By nearest rank, so each is a value that was really seen. */
export function percentiles(values: number[]): Percentiles | null {
  if (values.length === 0) return null;
  const sorted = values.toSorted((a, b) => a - b);
  const at = (percent: number): number => sorted[Math.ceil((percent * sorted.length) / 100) - 1] as number;
  return { p50: at(50), p90: at(90), p99: at(99) };
}

export function figuresOf(name: string, outcomes: Outcome[], wallMs: number): Figures {
  const stopReasons: Figures['stopReasons'] = {};
  for (const { stopReason } of outcomes) stopReasons[stopReason] = (stopReasons[stopReason] ?? 0) + 1;
  const completed = outcomes.filter(({ stopReason, reused }) => stopReason === 'completed' && !reused);
  return {
    name,
    tasks: outcomes.length,
    stopReasons,
    wallMs,
    perSecond: (1000 * completed.length) / wallMs,
    latencyMs: percentiles(completed.map(({ durationMs }) => durationMs)),
    queueMs: percentiles(outcomes.flatMap(({ queueMs, reused }) => (reused ? [] : queueMs))),
    usage: outcomes.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
  };
}

/** Carries out a stored run. All its tasks count as queued from this moment. */
export async function timeRun(
  runtime: Runtime,
  run: string,
  passes?: (result: SubagentResult) => boolean,
): Promise<{ outcomes: Outcome[]; wallMs: number }> {
  const began = performance.now();
  const waits = new Map<string, number>();
  const forget = runtime.on('subagent/start', ({ id, parentId }) => {
    if (parentId === null && !waits.has(id)) waits.set(id, performance.now() - began);
  });
  const outcomes: Outcome[] = [];
  for await (const result of runtime.resume(run)) {
    const { id, index, label, stopReason, diagnostic, durationMs, structured, treeUsage, reused } = result;
    const output = structured === null ? result.output : JSON.stringify(structured, null, 2);
    outcomes[index ?? 0] = {
      id,
      label,
      stopReason,
      diagnostic,
      durationMs,
      output: output.length > OUTPUT_CHARS ? `${output.slice(0, OUTPUT_CHARS).toWellFormed()}…` : output,
      queueMs: Math.round(waits.get(id) ?? performance.now() - began),
      usage: treeUsage,
      reused,
      passed: passes?.(result),
    };
  }
  forget();
  return { outcomes, wallMs: Math.ceil(performance.now() - began) };
}
