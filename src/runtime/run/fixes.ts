import { invalid } from '../../contract/errors.js';
import type { FixResult, FixStatus } from '../../contract/fix.js';
import { FIX_TASK_FIELDS } from '../../contract/fix-task.js';
import { refuseExcess } from '../../contract/limits.js';
import { unknownName } from '../../contract/parse.js';
import type { FixOptions, Runtime } from '../../contract/runtime.js';
import type { RunFix } from '../../store/records.js';
import type { RunState } from '../child/run-state.js';
import type { SharedParts } from '../engine.js';
import type { Pass, Passes } from '../fix/passes.js';
import type { Backlog } from './backlog.js';
import { forecast } from './forecast.js';
import { type RunParts, runMergeOf } from './runs.js';
import type { TaskStarter } from './starter.js';

const TASK_FIELDS: string[] = ['prompt', ...FIX_TASK_FIELDS];

/** Runs of `fix`. Each is an ordinary run with a merge, which gets more tasks whenever that merge leaves problems. */
export class Fixes {
  constructor(private readonly parts: SharedParts & RunParts & { starter: TaskStarter; backlog: Backlog }) {}

  readonly submit: Runtime['submitFix'] = async (command, options) => {
    const { starter } = this.parts;
    const { run, tasks, plan } = await this.begin(command, options);
    return starter.submit(run, starter.chosen(run, tasks), plan);
  };

  readonly forecast: Runtime['forecastFix'] = async (command, { onTask, ...options } = {}) => {
    const { run, tasks } = await this.begin(command, options);
    return forecast(this.parts, this.parts.starter, run, tasks, { onTask });
  };

  /** For when a pass has been merged. Says whether it has begun another. */
  async nextPass(run: RunState, mayPay: boolean, signal: AbortSignal): Promise<boolean> {
    const { starter, runs, store, backlog } = this.parts;
    const before = run.record.fix as RunFix;
    const { fix, tasks, plan } = await (await this.passesOf(run, before)).next(before, mayPay, signal);
    await starter.append(run, tasks.map(plan), fix.passes.at(-1)?.firstTask ?? 0, signal);
    await runs.update(run, { fix });
    await store.commit();
    if (tasks.length > 0) void backlog.feed(run);
    return tasks.length > 0;
  }

  private async begin(command: string, options: FixOptions = {}): Promise<Pass & { run: RunState }> {
    const { runs, store, lifecycle, redact } = this.parts;
    const { merge, runBudget: budget, name, fresh, limit, sample, launch, ...task } = options;
    if (typeof command !== 'string' || !/\S/.test(command)) throw invalid('fix needs a command, such as "npm test".');
    refuseExcess('prompt', task.prompt);
    for (const [field, value] of Object.entries(task))
      if (value !== undefined && !TASK_FIELDS.includes(field)) throw invalid(unknownName('option', field, TASK_FIELDS));
    if (typeof merge === 'string') throw invalid('merge: Expected an object, such as { into: "fixes" }.');
    const run = runs.create({ name, fresh, limit, sample, budget, launch });
    // A conflict needs no mender: the next pass gives what is left to a child that starts from all that is merged.
    run.record.merge = runMergeOf({ ...merge, into: merge?.into ?? `offshoot/${run.id}`, fix: false });
    const passes = await this.passesOf(run, redact({ command, task }));
    await runs.admit(run);
    // The command runs in the state folder, which the store first makes, checks and hides from git.
    void store.writableFolder;
    const pass = await passes.first(lifecycle.draining);
    run.record.fix = pass.fix;
    return { ...pass, run };
  }

  private async passesOf(run: RunState, { command, task }: Pick<RunFix, 'command' | 'task'>): Promise<Passes> {
    const { starter, config } = this.parts;
    const parts = { ...this.parts, plan: starter.listPlanner(run), notify: (text: string) => config.notify?.(text) };
    return new (await import('../fix/passes.js')).Passes(parts, run, { command, task });
  }
}

/** Carries a stored fix out. */
export async function fixResultOf(
  runtime: Pick<Runtime, 'resume' | 'status' | 'mergeResults'>,
  run: string,
): Promise<FixResult> {
  for await (const _ of runtime.resume(run));
  const { fix, into: branch = '', pullRequest } = await runtime.status(run);
  const merges = await runtime.mergeResults(run);
  const url = pullRequest?.url;
  return { ...(fix as FixStatus), passed: fix?.ending === 'passed', branch, merges, ...(url && { pullRequest: url }) };
}
