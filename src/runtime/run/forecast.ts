import { overlay } from '../../contract/budget.js';
import type { Descriptor } from '../../contract/child.js';
import { parse } from '../../contract/parse.js';
import { namingSchema, runBudgetSchema } from '../../contract/request.js';
import type { Forecast, ForecastOptions, TaskPlan, Tasks } from '../../contract/runtime.js';
import { hasAnswers } from '../../store/answers.js';
import { readStore } from '../../store/reader.js';
import { Reuse, type ReuseParts } from '../reuse/reuse.js';
import { Forecaster } from './forecaster.js';
import type { TaskStarter } from './starter.js';

export function toTaskPlan(task: Pick<Descriptor, 'label' | 'budget' | 'profile' | 'check' | 'bestOf'>): TaskPlan {
  const { label, budget, profile, check, bestOf } = task;
  const { route, escalate, policy } = profile;
  const escalation = route.findIndex((each) => each.escalation);
  const [provider = '', ...fallback] = route
    .slice(0, escalation < 0 ? undefined : escalation)
    .map((each) => each.provider);
  const effort = route[0]?.plan.effort ?? profile.effort ?? null;
  const checking = {
    ...(check && { check: check.shown }),
    ...(escalate && { escalate }),
    ...(bestOf && { bestOf: bestOf.count }),
  };
  return { label, provider, fallback, model: profile.model ?? null, effort, policy, budget, ...checking };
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
