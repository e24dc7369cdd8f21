import { findModel } from '../../config/models.js';
import type { Config } from '../../config/schema.js';
import { invalid } from '../../contract/errors.js';
import type { Forecast, ForecastOptions, TaskPlan } from '../../contract/runtime.js';
import { EXIT } from './exit.js';
import { formatOf, type OutputFlags } from './flags.js';
import { DryRunText } from './output/dry-run-text.js';
import { forecastText } from './output/forecast.js';
import { capsText } from './output/status.js';
import { note, outputGone, print } from './output/streams.js';
import { counted, jsonLine } from './output/text.js';
import type { CommandContext } from './supervise.js';

const TRIAL_TASKS = 10;

export async function dryRun(
  { config }: CommandContext,
  flags: OutputFlags,
  forecastWith: (onTask: ForecastOptions['onTask']) => Promise<Forecast>,
  /** What would follow the tasks. */
  then?: string,
): Promise<number> {
  const format = formatOf(flags);
  if (format === 'csv') throw invalid('--dry-run writes text or, with --json, JSON.');
  const shown = new DryRunText();
  const onTask: ForecastOptions['onTask'] = async ({ prompt, after }, planned, index) => {
    outputGone.throwIfAborted();
    const plan = { ...planned, ...withModelId(planned, config) };
    shown.add(plan);
    if (format === 'json') await print(jsonLine({ index, ...plan, after, prompt }));
  };
  const forecast = await forecastWith(onTask);
  if (format === 'text') await print(shown.text());
  for (const line of shown.warnings()) note(line);
  const caps = capsText({ concurrency: config.concurrency, ...config.runBudget });
  const reused = forecast.reused > 0 ? `, and ${forecast.reused} would be reused` : '';
  note(
    `${counted(forecast.tasks, 'task')} would run (${caps})${reused}.${then ? ` ${then}` : ''} Nothing was started.`,
  );
  const isRough = forecast.samples === 0 && forecast.tasks > TRIAL_TASKS;
  note(
    `Forecast: ${forecastText(forecast)}.${isRough ? ` For a closer one, first run it with --sample ${TRIAL_TASKS}.` : ''}`,
  );
  return EXIT.ok;
}

/** A plan has only the name that the task asked for, which may be an alias or none. */
function withModelId(plan: TaskPlan, config: Config): TaskPlan {
  const { type = plan.provider, model } = config.providers[plan.provider] ?? {};
  const name = plan.model ?? model;
  const id = type === 'spawn' || type === 'fork' ? findModel(config, name ?? 'default')?.model : name;
  return { ...plan, model: id ?? null };
}
