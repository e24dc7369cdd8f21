import type { Origin } from '../../../config/layers.js';
import type { Overrides } from '../../../config/overrides.js';
import type { Config } from '../../../config/schema.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import type { Task } from '../../../contract/request.js';
import type { SubagentResult } from '../../../contract/result.js';
import type { Forecast, ForecastOptions, ReuseOptions, Runtime, TaskPlan } from '../../../contract/runtime.js';
import { StoreView } from '../../../runtime/read/view.js';
import { figuresOf, type Outcome, type Side, timeRun } from '../../bench/figures.js';
import { scoreOf } from '../../bench/score.js';
import { type Ceiling, ceilingOf } from '../../bench/spending.js';
import { completedOf, number } from '../../bench/table.js';
import { ask } from '../ask.js';
import { configure, loadWith, withAnswersHidden } from '../configure.js';
import { type CommonFlags, overridesOf, runBudgetOf } from '../flags.js';
import { forecastText } from '../output/forecast.js';
import { note } from '../output/streams.js';
import { counted, dollars, oneLine } from '../output/text.js';
import type { OutputLaunch } from '../run-output.js';
import { scoreMarks } from '../scoring/score.js';
import { ownFiles, stampOf } from '../task-file.js';
import { type TaskFlags, TaskInput } from '../task-input.js';
import { runPhase } from './phase.js';

export interface ProviderFlags
  extends CommonFlags,
    Omit<TaskFlags, 'promptFile'>,
    Pick<ReuseOptions, 'name' | 'fresh'>,
    Pick<Overrides, 'sandbox' | 'network' | 'baseUrl' | 'api' | 'apiKeyEnv' | 'price' | 'tier'> {
  providers?: string[];
  concurrency?: number[];
  models?: string[];
  promptFile?: string[];
  repeat?: number;
  yes?: boolean;
}

/** One way to make tasks of the file, with those tasks once they have been read. */
interface Prompt {
  file: string | undefined;
  input: TaskInput;
  tasks?: Task[];
}

/** A prompt on a provider, or on one of its models, with the config that makes that its model. */
interface Contender {
  name: string;
  config: Config;
  origin: Origin;
  prompt: Prompt;
  assign(task: Task): Task;
}

const MAX_TASKS = 10_000;

/** One run for each provider or model, one after the other. After a signal, it gives those that were finished. */
export async function compareProviders(file: string, flags: ProviderFlags): Promise<Side[]> {
  const { repeat = 1, name: runName, fresh } = flags;
  if (fresh && runName === undefined) throw invalid('--fresh applies only with --name.');
  const contenders = await contendersOf(file, flags);
  const options = { budget: runBudgetOf(flags), name: runName, fresh, ignore: ownFiles(file) };
  const tasksOf = ({ assign, prompt: { tasks = [] } }: Contender): Task[] =>
    Array.from({ length: repeat }, () => tasks.map(assign)).flat();

  const ceilings = new Map<string, Ceiling>();
  const forecasts = new Map<string, Forecast>();
  for (const contender of contenders) {
    const { name, config, assign, prompt } = contender;
    const isChecked = await runPhase(config, async ({ runtime, stopped }) => {
      const plan = (task: Task): TaskPlan => planFor(runtime, task, contenders.length * repeat);
      if (file === '-') stopped.addEventListener('abort', () => process.stdin.destroy());
      prompt.tasks ??= await readTasks(prompt.input, repeat, (task) => plan(assign(task)));
      for (const task of tasksOf(contender)) plan(task);
      const paid: TaskPlan[] = [];
      const onTask: ForecastOptions['onTask'] = (_, planned) => planned.reused || paid.push(planned);
      forecasts.set(name, await runtime.forecast(tasksOf(contender), { ...options, onTask }));
      if (paid.length > 0) ceilings.set(name, ceilingOf(paid, config, options.budget));
    });
    if (!isChecked) return [];
  }
  const { tasks = [], input } = (contenders[0] as Contender).prompt;
  const { expected } = input;
  if (tasks.length === 0) throw invalid('There is no task to compare the providers on.');
  const checked = tasks.filter(({ check }) => check).length;
  if (!expected && checked > 0 && checked < tasks.length)
    throw invalid(
      `Only ${checked} of ${tasks.length} tasks have a check, so the others could not pass or fail. Add --check.`,
    );
  if (tasks.some(({ provider }) => provider)) note('Every task goes to every provider, whichever it names itself.');
  await agree(ceilings, forecasts, tasks.length * repeat, flags);

  const passes = (result: SubagentResult): boolean =>
    expected ? scoreMarks(expected, result).right === true : result.stopReason === 'completed';
  const isScored = expected !== undefined || checked > 0;
  const sides: Side[] = [];
  for (const contender of contenders) {
    const { name, config, origin } = contender;
    const goesOn = await runPhase(config, async ({ runtime, stopped }) => {
      const printing: OutputLaunch = { taskFile: await stampOf(file), expect: flags.expect };
      const launch = { ...origin, ...printing } as unknown as Json;
      const { run } = await runtime.submit(tasksOf(contender), { ...options, launch });
      note(`Running on ${name}, as run ${run}.`);
      const timed = await timeRun(runtime, run, isScored ? passes : undefined);
      stopped.throwIfAborted();
      const outcomes = await atFirstCost(timed.outcomes, run, config);
      const figures = figuresOf(name, outcomes, timed.wallMs);
      sides.push({ ...figures, ...(isScored && { score: scoreOf(outcomes, repeat, figures) }), run, outcomes });
      const failure = outcomes.find(({ diagnostic }) => diagnostic)?.diagnostic;
      if (failure)
        note(`  ${outcomes.length - completedOf(figures)} did not complete. The first: ${oneLine(failure, 400)}`);
    });
    if (!goesOn) break;
  }
  return sides;
}

function readTasks(input: TaskInput, repeat: number, check: (task: Task) => unknown): Promise<Task[]> {
  return input.feed(async (read) => {
    const tasks: Task[] = [];
    for await (const task of read) {
      if (input.expected && input.expected.answerFor(task.input) === undefined)
        throw invalid('--expect gives no answer for this task.');
      if (tasks.push(task) * repeat > MAX_TASKS)
        throw invalid(`A comparison takes at most ${MAX_TASKS} tasks, with their repeats; use a sample.`);
      check(task);
    }
    return tasks;
  });
}

/** Otherwise whichever side was reused would seem to be free. */
async function atFirstCost(outcomes: Outcome[], run: string, { state }: Config): Promise<Outcome[]> {
  const reused = outcomes.filter((each) => each.reused).length;
  if (reused === 0) return outcomes;
  note(`  ${reused} reused. They count at what they first cost, and not for speed.`);
  const view = StoreView.open(state);
  const usages = view?.firstUsageIn(run);
  await view?.close();
  return outcomes.map((each) => ({ ...each, usage: (each.reused && usages?.get(each.id)) || each.usage }));
}

function promptsOf(file: string, flags: ProviderFlags): Prompt[] {
  const files = flags.promptFile ? [...new Set(flags.promptFile)] : [undefined];
  if (files.length > 1 && (file === '-' || flags.attach?.includes('-')))
    throw invalid('Standard input can be read only once. To compare prompts, put it in a file.');
  return files.map((promptFile) => ({
    file: files.length > 1 ? promptFile : undefined,
    input: new TaskInput(file, { ...flags, promptFile }),
  }));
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
  const prompts = promptsOf(file, flags);

  const contenders: Contender[] = [];
  for (const provider of providers ?? [base.config.defaultProvider]) {
    for (const model of models ?? [undefined]) {
      const origin = model ? { ...base.origin, overrides: { ...base.origin.overrides, provider, model } } : base.origin;
      const config = withoutFallbacks(model ? await loadWith(origin, flags) : base.config);
      const namesProvider = (!model && prompts.length === 1) || (providers?.length ?? 1) > 1;
      for (const prompt of prompts)
        contenders.push({
          name: [namesProvider && provider, model, prompt.file].filter(Boolean).join(' '),
          config: withAnswersHidden(config, file, flags.expect),
          origin,
          prompt,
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
