import { ALL_CAPABILITIES, type SubagentProvider } from '../../contract/provider.js';
import { WORKFLOW } from '../../contract/workflow.js';

/** Its task's prompt is a script. It calls no model: the script's agents are its children, and hold to its policy. */
export const workflowProvider: SubagentProvider = {
  name: WORKFLOW,
  capabilities: { ...ALL_CAPABILITIES, outputSchema: false, persona: false },
  inheritsParentContext: false,
  // A script keeps its thread and its memory while it waits.
  resident: true,
  concurrency: 16,
  // An agent that names no model stays on the model of whoever started the script.
  plan: ({ parent }) => ({ runsScript: true, reportsCost: true, pinned: parent?.pinned }),
  async start(turn) {
    const { prompt: text, descriptor, signal } = turn;
    const [{ runScript }, host] = await Promise.all([import('./script/run.js'), turn.openAgents()]);
    const { input: args, budget, scriptFile: file } = descriptor;
    return host.finish(await runScript({ text, file, args, host, signal, memoryMb: budget.memoryMb }));
  },
};
