import { overlay } from '../../contract/budget.js';
import { invalid } from '../../contract/errors.js';
import { parse } from '../../contract/parse.js';
import { runBudgetSchema, type Task } from '../../contract/request.js';
import type { Runtime, WorkflowOptions } from '../../contract/runtime.js';
import type { ScriptSource } from '../../contract/workflow.js';
import type { SharedParts } from '../engine.js';
import type { Runs } from './runs.js';
import type { TaskStarter } from './starter.js';

/** Any other would be ignored or, like `provider`, would have a model take the script for a prompt. */
const TASK_FIELDS = ['label', 'budget', 'sandbox', 'toolFilter', 'delegate', 'cwd', 'context', 'signal'];

/** The library's ways to run a script. Each makes it a task of the `workflow` provider. */
export function workflows(
  shared: SharedParts,
  runs: Runs,
  starter: TaskStarter,
): Pick<Runtime, 'workflow' | 'planWorkflow'> {
  const { config, workspace } = shared;

  async function taskOf(source: ScriptSource, options: WorkflowOptions): Promise<Task> {
    const { args, name, fresh, ignore, runBudget, ...fields } = options;
    for (const [field, value] of Object.entries(fields))
      if (value !== undefined && !TASK_FIELDS.includes(field))
        throw invalid(`A workflow has no option "${field}". Set its agents' backend in the config, or in agent().`);
    const [{ readScript }, { workflowTask }] = await Promise.all([
      import('../workflow/script/saved.js'),
      import('../workflow/script/task.js'),
    ]);
    return overlay<Task>(workflowTask(readScript(source, { cwd: config.cwd }), args), fields);
  }

  return {
    async workflow(source, options = {}) {
      const { name, fresh, runBudget: budget } = options;
      const task = await taskOf(source, options);
      // Or an edit to the script would count as a change for each agent that ran a command in its folder.
      const own =
        typeof source === 'string'
          ? []
          : [(await import('../workflow/script/saved.js')).fileOf(source, { cwd: config.cwd })];
      const ignore = [...own, ...(options.ignore ?? [])];
      return starter.start(runs.create({ name, fresh, ignore, budget }), undefined, task) as never;
    },

    async planWorkflow(source, options = {}) {
      const caps = overlay(config.runBudget, parse(runBudgetSchema, options.runBudget ?? {}));
      const spec = starter.plan(await taskOf(source, options), caps.cost !== undefined);
      const { dryRun } = await import('../workflow/dry-run.js');
      return dryRun({ ...shared, rules: workspace.rules }, spec, caps, options.signal);
    },
  };
}
