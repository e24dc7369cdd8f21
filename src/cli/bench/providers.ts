import { figuresOf, type Side, timeRun } from '../../bench/figures.js';
import { type Ceiling, ceilingOf } from '../../bench/spending.js';
import { completedOf, number } from '../../bench/table.js';
import type { Overrides } from '../../config/overrides.js';
import type { Config } from '../../config/schema.js';
import { invalid } from '../../contract/errors.js';
import type { Json } from '../../contract/message.js';
import type { Task } from '../../contract/request.js';
import type { Forecast, Runtime, TaskPlan } from '../../contract/runtime.js';
import { ask } from '../ask.js';
import { configure } from '../configure.js';
import { type CommonFlags, overridesOf, runBudgetOf } from '../flags.js';
import { forecastText } from '../output/forecast.js';
import { note } from '../output/streams.js';
import { counted, dollars, oneLine } from '../output/text.js';
import { type TaskFlags, TaskInput } from '../task-input.js';
import { runPhase } from './phase.js';

export interface ProviderFlags
  extends CommonFlags,
    TaskFlags,
    Pick<Overrides, 'sandbox' | 'baseUrl' | 'api' | 'apiKeyEnv' | 'price' | 'tier'> {
  providers?: string[];
  concurrency?: number[];
  yes?: boolean;
}

const MAX_TASKS = 10_000;

/** One run for each provider, one after the other. After a signal, it gives those that were finished. */
export async function compareProviders(file: string, flags: ProviderFlags): Promise<Side[]> {
  const [concurrency, another] = flags.concurrency ?? [];
  if (another) throw invalid('With a file of tasks, --concurrency takes one number.');
  // The flags that name a model are for the default provider, so that must be one of those compared.
  const provider = flags.providers?.includes('spawn') ? 'spawn' : flags.providers?.[0];
  const overrides = overridesOf({
    ...flags,
    concurrency,
    provider: (flags.model ?? flags.baseUrl ?? flags.price) && provider,
  });
  const { config: loaded, origin } = await configure(flags, overrides);
  const config = withoutFallbacks(loaded);
  const providers = flags.providers ?? [config.defaultProvider];
  const budget = runBudgetOf(flags);

  const tasks: Task[] = [];
  const plans = new Map(providers.map((provider): [string, TaskPlan[]] => [provider, []]));
  const forecasts = new Map<string, Forecast>();
  const isChecked = await runPhase(config, async ({ runtime, stopped }) => {
    if (file === '-') stopped.addEventListener('abort', () => process.stdin.destroy());
    await new TaskInput(file, flags).feed(async (read) => {
      for await (const task of read) {
        if (tasks.push(task) > MAX_TASKS) throw invalid(`A comparison takes at most ${MAX_TASKS} tasks; use a sample.`);
        for (const [provider, planned] of plans) planned.push(planFor(runtime, { ...task, provider }, plans.size));
      }
    });
    for (const provider of providers)
      forecasts.set(
        provider,
        await runtime.forecast(
          tasks.map((task) => ({ ...task, provider })),
          { budget },
        ),
      );
  });
  if (!isChecked) return [];
  if (tasks.length === 0) throw invalid('There is no task to compare the providers on.');
  if (tasks.some(({ provider }) => provider)) note('Every task goes to every provider, whichever it names itself.');
  await agree(
    new Map([...plans].map(([name, planned]) => [name, ceilingOf(planned, config, budget)])),
    forecasts,
    tasks.length,
    flags,
  );

  const sides: Side[] = [];
  for (const provider of providers) {
    const goesOn = await runPhase(config, async ({ runtime, stopped }) => {
      const own = tasks.map((task) => ({ ...task, provider }));
      const { run } = await runtime.submit(own, { budget, launch: origin as unknown as Json });
      note(`Running on ${provider}, as run ${run}.`);
      const { outcomes, wallMs } = await timeRun(runtime, run);
      stopped.throwIfAborted();
      const figures = figuresOf(provider, outcomes, wallMs);
      sides.push({ ...figures, run, outcomes });
      const failure = outcomes.find(({ diagnostic }) => diagnostic)?.diagnostic;
      if (failure)
        note(`  ${tasks.length - completedOf(figures)} did not complete. The first: ${oneLine(failure, 400)}`);
    });
    if (!goesOn) break;
  }
  return sides;
}

function planFor(runtime: Runtime, task: Task, providers: number): TaskPlan {
  const plan = runtime.plan(task);
  if (providers === 1 || plan.policy.sandbox === 'read-only' || task.isolation) return plan;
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
