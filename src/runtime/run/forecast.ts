import { overlay } from '../../contract/budget.js';
import type { Descriptor } from '../../contract/child.js';
import { namingSchema, runBudgetSchema } from '../../contract/request.js';
import type { Forecast, ForecastOptions, TaskPlan, Tasks } from '../../contract/runtime.js';
import { parse } from '../../contract/schema.js';
import { hasAnswers } from '../../store/answers.js';
import { readStore } from '../../store/reader.js';
import { Reuse, type ReuseParts } from '../reuse/reuse.js';
import { Forecaster } from './forecaster.js';
import type { TaskStarter } from './starter.js';

export function toTaskPlan({ label, budget, profile }: Pick<Descriptor, 'label' | 'budget' | 'profile'>): TaskPlan {
  const [provider = '', ...fallback] = profile.route.map((each) => each.provider);
  const effort = profile.route[0]?.plan.effort ?? profile.effort ?? null;
  return { label, provider, fallback, model: profile.model ?? null, effort, policy: profile.policy, budget };
}

/** It reads the store through a connection of its own, since the runtime's would make one where there is none. */
export async function forecast(
  parts: ReuseParts,
  starter: TaskStarter,
  tasks: Tasks,
  { onTask, budget = {}, ...options }: ForecastOptions,
): Promise<Forecast> {
  const naming = parse(namingSchema, options);
  const caps = overlay(parts.config.runBudget, parse(runBudgetSchema, budget));
  const [reuse, forecaster] = [new Reuse(parts, naming), new Forecaster()];
  const store = readStore(parts.config.state);
  try {
    const earlier = store && (store.vouchedFor || parts.config.stateIsNamed) && hasAnswers(store) ? store : undefined;
    let count = 0;
    for await (const task of tasks) {
      const spec = starter.plan(task, caps.cost !== undefined);
      const match = earlier && (await reuse.match(spec, earlier));
      forecaster.add(spec, match ?? {});
      await onTask?.(task, { ...toTaskPlan(spec.descriptor), ...(match?.reused && { reused: true }) });
      if (++count === naming.limit) break;
    }
    return forecaster.total(caps);
  } finally {
    store?.close();
  }
}
