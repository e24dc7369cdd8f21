import { resolve } from 'node:path';
import type { Origin } from '../../../config/layers.js';
import type { Overrides } from '../../../config/overrides.js';
import type { Config } from '../../../config/schema.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import type { Task } from '../../../contract/request.js';
import type { SubagentResult } from '../../../contract/result.js';
import type { Forecast, Runtime, TaskPlan } from '../../../contract/runtime.js';
import { isRight } from '../../../util/answers.js';
import { figuresOf, type Side, timeRun } from '../../bench/figures.js';
import { scoreOf } from '../../bench/score.js';
import { type Ceiling, ceilingOf } from '../../bench/spending.js';
import { completedOf, number } from '../../bench/table.js';
import { ask } from '../ask.js';
import { configure, loadWith } from '../configure.js';
import { type CommonFlags, overridesOf, runBudgetOf } from '../flags.js';
import { forecastText } from '../output/forecast.js';
import { note } from '../output/streams.js';
import { counted, dollars, oneLine } from '../output/text.js';
import { type TaskFlags, TaskInput } from '../task-input.js';
import { Expected } from './expected.js';
import { runPhase } from './phase.js';

export interface ProviderFlags
  extends CommonFlags,
    TaskFlags,
    Pick<Overrides, 'sandbox' | 'network' | 'baseUrl' | 'api' | 'apiKeyEnv' | 'price' | 'tier'> {
  providers?: string[];
  concurrency?: number[];
  models?: string[];
  expect?: string;
  repeat?: number;
  yes?: boolean;
}

/** A provider, or one of the models on it, with the config that makes that its model. */
interface Contender {
  name: string;
  config: Config;
  origin: Origin;
  assign(task: Task): Task;
}

const MAX_TASKS = 10_000;

/** One run for each provider or model, one after the other. After a signal, it gives those that were finished. */
export async function compareProviders(file: string, flags: ProviderFlags): Promise<Side[]> {
  const { repeat = 1 } = flags;
  const contenders = await contendersOf(file, flags);
  const budget = runBudgetOf(flags);
  const input = new TaskInput(file, flags);
  const expected = flags.expect === undefined ? undefined : new Expected(flags.expect, input.prompt);
  const tasks: Task[] = [];
  const tasksOf = ({ assign }: Contender): Task[] => Array.from({ length: repeat }, () => tasks.map(assign)).flat();

  const ceilings = new Map<string, Ceiling>();
  const forecasts = new Map<string, Forecast>();
  for (const contender of contenders) {
    const { name, config, assign } = contender;
    const isChecked = await runPhase(config, async ({ runtime, stopped }) => {
      const plan = (task: Task): TaskPlan => planFor(runtime, task, contenders.length * repeat);
      if (file === '-') stopped.addEventListener('abort', () => process.stdin.destroy());
      if (contender === contenders[0])
        await input.feed(async (read) => {
          for await (const written of read) {
            const task = expected?.take(written) ?? written;
            if (tasks.push(task) * repeat > MAX_TASKS)
              throw invalid(`A comparison takes at most ${MAX_TASKS} tasks, with their repeats; use a sample.`);
            plan(assign(task));
          }
        });
      ceilings.set(name, ceilingOf(tasksOf(contender).map(plan), config, budget));
      forecasts.set(name, await runtime.forecast(tasksOf(contender), { budget }));
    });
    if (!isChecked) return [];
  }
  if (tasks.length === 0) throw invalid('There is no task to compare the providers on.');
  const checked = tasks.filter(({ check }) => check).length;
  if (!expected && checked > 0 && checked < tasks.length)
    throw invalid(
      `Only ${checked} of ${tasks.length} tasks have a check, so the others could not pass or fail. Add --check.`,
    );
  if (tasks.some(({ provider }) => provider)) note('Every task goes to every provider, whichever it names itself.');
  await agree(ceilings, forecasts, tasks.length * repeat, flags);

  const passes = (result: SubagentResult): boolean =>
    result.stopReason === 'completed' &&
    (!expected || isRight(expected.answers[(result.index ?? 0) % tasks.length] ?? '', result));
  const isScored = expected !== undefined || checked > 0;
  const sides: Side[] = [];
  for (const contender of contenders) {
    const { name, config, origin } = contender;
    const goesOn = await runPhase(config, async ({ runtime, stopped }) => {
      const { run } = await runtime.submit(tasksOf(contender), { budget, launch: origin as unknown as Json });
      note(`Running on ${name}, as run ${run}.`);
      const { outcomes, wallMs } = await timeRun(runtime, run, isScored ? passes : undefined);
      stopped.throwIfAborted();
      const figures = figuresOf(name, outcomes, wallMs);
      sides.push({ ...figures, ...(isScored && { score: scoreOf(outcomes, repeat, figures) }), run, outcomes });
      const failure = outcomes.find(({ diagnostic }) => diagnostic)?.diagnostic;
      if (failure)
        note(`  ${outcomes.length - completedOf(figures)} did not complete. The first: ${oneLine(failure, 400)}`);
    });
    if (!goesOn) break;
  }
  return sides;
}

async function contendersOf(file: string, flags: ProviderFlags): Promise<Contender[]> {
  const { providers, models } = flags;
  const [concurrency, another] = flags.concurrency ?? [];
  if (another) throw invalid('With a file of tasks, --concurrency takes one number.');
  if (models && (flags.model ?? flags.price))
    throw invalid('--model and --price are for one model. With --models, give prices in the config.');
  // The flags that name a model are for the default provider, so that must be one of those compared.
  const first = providers?.includes('spawn') ? 'spawn' : providers?.[0];
  const model = flags.model ?? models?.[0];
  const base = await configure(
    flags,
    overridesOf({ ...flags, concurrency, model, provider: (model ?? flags.baseUrl ?? flags.price) && first }),
  );
  // A child could otherwise read the answers.
  const hidden = flags.expect !== undefined && file !== '-' ? [resolve(file)] : [];

  const contenders: Contender[] = [];
  for (const provider of providers ?? [base.config.defaultProvider]) {
    for (const model of models ?? [undefined]) {
      const origin = model ? { ...base.origin, overrides: { ...base.origin.overrides, provider, model } } : base.origin;
      const config = withoutFallbacks(model ? await loadWith(origin, flags) : base.config);
      contenders.push({
        name: [(!model || (providers?.length ?? 1) > 1) && provider, model].filter(Boolean).join(' '),
        config: { ...config, hidden: [...config.hidden, ...hidden] },
        origin,
        // An agent's own model would win over the default one.
        assign: ({ escalate, ...task }) => ({
          ...task,
          provider,
          ...(model && { model: task.agent ? model : undefined }),
        }),
      });
    }
  }
  return contenders;
}

function planFor(runtime: Runtime, task: Task, times: number): TaskPlan {
  const plan = runtime.plan(task);
  if (times === 1 || plan.policy.sandbox === 'read-only' || task.isolation) return plan;
  throw invalid(
    'This task may write, so each provider would find what the one before had left. ' +
      'Pass --isolation worktree, or --sandbox read-only.',
  );
}

/** Another provider's work must not count as this one's. */
const withoutFallbacks = (config: Config): Config => ({
  ...config,
  providers: Object.fromEntries(
    Object.entries(config.providers).map(([name, each]) => [name, { ...each, fallback: [] }]),
  ),
});

async function agree(
  ceilings: Map<string, Ceiling>,
  forecasts: Map<string, Forecast>,
  tasks: number,
  { yes }: ProviderFlags,
): Promise<void> {
  if ([...ceilings.values()].every(({ isFree }) => isFree)) return;
  note(`This runs ${counted(tasks, 'task')} on each provider, and may spend:`);
  for (const [name, ceiling] of ceilings) {
    const forecast = !ceiling.isFree && forecasts.get(name);
    note(`  ${name}: ${describe(ceiling)}${forecast ? `. Forecast: ${forecastText(forecast)}` : ''}`);
  }
  note('--run-cost and --run-tokens set a cap for each provider. A child may pass a cap by its last step.');
  const agreed = yes ?? (await ask('Go on?'));
  if (!agreed) throw invalid(`Nothing was started.${agreed === undefined ? ' To spend that, pass --yes.' : ''}`);
}

function describe({ isFree, tokens, cost }: Ceiling): string {
  if (isFree) return 'nothing: its model is local, and has no key or price';
  if (cost < Infinity) return `up to ${dollars(cost)}`;
  return tokens < Infinity
    ? `up to ${number(tokens)} tokens, at a price that is not known`
    : 'any amount: no cap covers what its children start';
}
