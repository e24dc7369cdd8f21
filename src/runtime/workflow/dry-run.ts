import { GUARDS, type RunBudget } from '../../contract/budget.js';
import type { Descriptor } from '../../contract/child.js';
import { shownOutputSchema } from '../../contract/child.js';
import { type MergeResult, mergeOptionsSchema } from '../../contract/merge.js';
import { textOf } from '../../contract/message.js';
import { parse } from '../../contract/parse.js';
import type { FileRules } from '../../contract/policy.js';
import type { AgentCall, ScriptHost, WorkflowPlan } from '../../contract/workflow.js';
import { exampleOf } from '../../models/schema/example.js';
import { emptyResult } from '../child/results.js';
import { initialStatus } from '../child/transition.js';
import type { ChildSpec } from '../plan/planner.js';
import { CallPlanner, type CallPlannerParts } from './call-planner.js';
import { outcomeOf } from './outcome.js';
import { runScript } from './script/run.js';
import { readScript } from './script/saved.js';
import { Tally, tooManyAgents } from './tally.js';

/** What each made-up answer adds to `budget.spent()`, so that a loop which goes by the budget ends. */
const TOKENS_PER_AGENT = 10_000;

/** Runs a script on made-up answers. Each call is planned as a real one is, and nothing is stored or started. */
export async function dryRun(
  parts: CallPlannerParts & { rules: FileRules },
  workflow: ChildSpec,
  caps: RunBudget,
  signal: AbortSignal | undefined,
): Promise<WorkflowPlan> {
  const { cwd, budget, label: name, input: args, profile } = workflow.descriptor;
  const parent = initialStatus({ ...workflow.descriptor, id: '', run: '', root: '', index: 0 }, 0);
  const costIsCapped = (caps.cost ?? budget.cost) !== undefined;
  const tally = new Tally(() => {});
  const planner = new CallPlanner(parts, () => ({ parent, cwd, costIsCapped }), tally);
  const phases = new Map<string | null, WorkflowPlan['phases'][number]>();
  const made = new Map<string, MergeResult>();
  let [agents, now] = [0, 0];

  function count({ phase, profile: { route } }: ChildSpec['descriptor']): void {
    const title = phase ?? null;
    const counted = phases.get(title) ?? { title, agents: 0, backends: [] };
    const backend = [route[0]?.provider, route[0]?.plan.model].filter(Boolean).join(' ');
    if (!counted.backends.includes(backend)) counted.backends.push(backend);
    counted.agents++;
    phases.set(title, counted);
  }

  const host: ScriptHost = {
    maxAgents: caps.children ?? GUARDS.children,
    tokenCap: caps.tokens ?? budget.tokens ?? null,
    async agent(call, settle) {
      tally.agents.total++;
      const { descriptor } = planner.plan(call);
      if (agents === host.maxAgents) throw tally.lose(tooManyAgents(agents));
      const id = `made-up-${++agents}`;
      count(descriptor);
      if (descriptor.isolation) made.set(id, { id, label: descriptor.label, status: 'merged', diagnostic: null });
      settle({ ...madeUp(id, descriptor, call), at: ++now, tokens: TOKENS_PER_AGENT });
    },
    async merge({ agents: ids, options }) {
      parse(mergeOptionsSchema, options);
      return (ids ?? [...made.keys()]).flatMap((id) => made.get(id) ?? []);
    },
    read: (source) => readScript(source, { cwd, sandbox: profile.policy.sandbox, rules: parts.rules }),
    after: (ms, settle) => settle({ at: now + ms }),
    log() {},
    note: (text) => tally.note(text),
  };
  const text = textOf(workflow.prompt);
  const end = await runScript({ text, args, host, signal, memoryMb: budget.memoryMb, computeMs: budget.timeout });
  signal?.throwIfAborted();
  const { value, notes } = tally.report(end);
  return {
    name,
    agents,
    phases: [...phases.values()],
    value,
    notes,
    diagnostic: tally.causeOf(end)?.diagnostic ?? null,
  };
}

function madeUp(
  id: string,
  { label, profile, isolation, check }: Pick<Descriptor, 'label' | 'profile' | 'isolation' | 'check'>,
  call: AgentCall,
): object {
  const schema = shownOutputSchema(profile);
  const provider = profile.route[0]?.provider ?? '';
  return outcomeOf(
    {
      ...emptyResult({ id, run: '', index: null, label, provider }, { stopReason: 'error', diagnostic: '' }),
      stopReason: 'completed',
      diagnostic: null,
      output: 'A made-up answer.',
      structured: schema ? exampleOf(schema) : null,
      artifacts: isolation ? [{ type: 'branch', name: id }] : [],
      ...(check && { check: { passed: true, rounds: 1, output: '' } }),
    },
    call,
  );
}
