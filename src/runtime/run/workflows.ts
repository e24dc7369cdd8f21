import { overlay } from '../../contract/budget.js';
import { invalid } from '../../contract/errors.js';
import type { Task } from '../../contract/request.js';
import type { RunOptions, Runtime, WorkflowOptions } from '../../contract/runtime.js';
import type { ScriptSource } from '../../contract/workflow.js';
import type { RunState } from '../child/run-state.js';
import type { SharedParts } from '../engine.js';
import type { ChildSpec } from '../plan/planner.js';
import { withoutStoring } from './forecast.js';
import type { Runs } from './runs.js';
import type { TaskStarter } from './starter.js';

/** Any other would be ignored or, like `provider`, would have a model take the script for a prompt. */
const TASK_FIELDS = ['label', 'budget', 'sandbox', 'network', 'toolFilter', 'delegate', 'cwd', 'context', 'signal'];

/** The library's ways to run a script. Each makes it the one task of a run, on the `workflow` provider. */
export function workflows(
  shared: SharedParts,
  runs: Runs,
  starter: TaskStarter,
): Pick<Runtime, 'workflow' | 'submitWorkflow' | 'planWorkflow'> {
  async function plan(
    source: ScriptSource,
    options: WorkflowOptions & Pick<RunOptions, 'launch'> = {},
  ): Promise<{ run: RunState; spec: ChildSpec }> {
    const { args, name, fresh, ignore = [], runBudget: budget, launch, ...fields } = options;
    for (const [field, value] of Object.entries(fields))
      if (value !== undefined && !TASK_FIELDS.includes(field))
        throw invalid(`A workflow has no option "${field}". Set its agents' backend in the config, or in agent().`);
    const [{ readScript }, { workflowTask }] = await Promise.all([
      import('../workflow/script/saved.js'),
      import('../workflow/script/task.js'),
    ]);
    const { text, file } = readScript(source, { cwd: shared.config.cwd });
    // Or an edit to the script would count as a change for each agent that ran a command in its folder.
    const run = runs.create({ name, fresh, ignore: file ? [file, ...ignore] : ignore, budget, launch });
    const spec = starter.plan(run, overlay<Task>(workflowTask(text, args), fields));
    spec.descriptor.scriptFile = file;
    return { run, spec };
  }

  return {
    async workflow(source, options) {
      const { run, spec } = await plan(source, options);
      return starter.start(run, spec) as never;
    },

    async submitWorkflow(source, options) {
      const { run, spec } = await plan(source, options);
      return starter.submit(run, [spec], (planned) => planned);
    },

    async planWorkflow(source, options) {
      const { run, spec } = await plan(source, options);
      const { dryRun } = await import('./workflow-plan.js');
      return withoutStoring(shared, run, () => dryRun(shared, run, spec));
    },
  };
}
