import { findModel } from '../config/models.js';
import type { Config } from '../config/schema.js';
import { formatDuration } from '../contract/budget.js';
import { invalid } from '../contract/errors.js';
import type { TaskPlan } from '../contract/runtime.js';
import { EXIT } from './exit.js';
import { formatOf, type OutputFlags } from './flags.js';
import { capsText } from './output/status.js';
import { note, outputGone, print } from './output/streams.js';
import { counted, jsonLine, oneLine } from './output/text.js';
import type { CommandContext } from './supervise.js';
import type { TaskInput } from './task-input.js';

export async function dryRun(
  { runtime, config }: CommandContext,
  input: TaskInput,
  flags: OutputFlags,
): Promise<number> {
  const format = formatOf(flags);
  if (format === 'csv') throw invalid('--dry-run writes text or, with --json, JSON.');
  let index = 0;
  await input.feed(async (tasks) => {
    for await (const task of tasks) {
      outputGone.throwIfAborted();
      const plan = withModelId(runtime.plan(task), config);
      await print(format === 'json' ? jsonLine({ index, ...plan, prompt: task.prompt }) : describe(plan));
      index++;
    }
  });
  const caps = capsText({ concurrency: config.concurrency, ...config.runBudget });
  note(`${counted(index, 'task')} would run (${caps}). Nothing was started.`);
  return EXIT.ok;
}

/** A plan has only the name that the task asked for, which may be an alias or none. */
function withModelId(plan: TaskPlan, config: Config): TaskPlan {
  const { type = plan.provider, model } = config.providers[plan.provider] ?? {};
  const name = plan.model ?? model;
  const id = type === 'spawn' || type === 'fork' ? findModel(config, name ?? 'default')?.model : name;
  return { ...plan, model: id ?? null };
}

function describe({ label, provider, fallback, model, effort, policy, budget }: TaskPlan): string {
  const limits = Object.entries(budget).map(
    ([name, limit]) => `${name} ${name === 'timeout' ? formatDuration(limit) : limit}`,
  );
  const facts = [
    [model ? `${provider} (${model})` : provider, ...fallback].join(', then '),
    ...(effort ? [`effort ${effort}`] : []),
    policy.sandbox,
    ...(policy.delegate ? ['may delegate'] : []),
    ...limits,
  ];
  return `${oneLine(label, 60).padEnd(24)}  → ${oneLine(facts.join(' · '), 400)}\n`;
}
