import { shownOutputSchema } from '../../contract/child.js';
import type { MergeResult } from '../../contract/merge.js';
import { textOf } from '../../contract/message.js';
import type { ProviderEvent } from '../../contract/provider.js';
import type { StopCause, SubagentResult } from '../../contract/result.js';
import { NO_USAGE } from '../../contract/usage.js';
import type { WorkflowPlan, WorkflowReport } from '../../contract/workflow.js';
import { exampleOf } from '../../models/schema/example.js';
import { abortOnAny } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { candidatesOf } from '../best-of/candidates.js';
import { judgeOf } from '../best-of/judge.js';
import type { Child } from '../child/child.js';
import { resultOf } from '../child/results.js';
import type { RunState } from '../child/run-state.js';
import type { DelegationParts } from '../delegation/delegator.js';
import { createEngine, type SharedParts } from '../engine.js';
import { Events } from '../events.js';
import { verifyTarget } from '../merge/target.js';
import { baseKey } from '../plan/base.js';
import type { ChildSpec } from '../plan/planner.js';
import type { LimitReached } from '../tree/children.js';
import { Agents } from '../workflow/agents.js';
import { runScript } from '../workflow/script/run.js';

/** What each made-up answer adds to `budget.spent()`, so that a loop which goes by the budget ends. */
const TOKENS_PER_AGENT = 10_000;

/** Runs a script as a real run does, with the same rules, except that nothing is stored and each turn's answer is made up. */
export async function dryRun(shared: SharedParts, run: RunState, spec: ChildSpec): Promise<WorkflowPlan> {
  const { workspace } = shared;
  /** A branch that a made-up merge would have made does not exist. */
  const bases = new Map<string, string>();
  const engine: DelegationParts = createEngine(shared, {
    store: { append() {}, flushed: async () => true, failure: undefined },
    events: new Events(shared.log),
    source: { logs: () => ({ history: () => [], events: () => [], tree: () => [] }), run: () => run },
    worktrees: {
      enter: async ({ cwd }) => cwd,
      combine: async () => '',
      leave: async () => [],
      dropEdits: async () => {},
    },
    async inPlaceOfTurn(child) {
      const cause = await startParts(child, { ...engine, workspace }).catch((error: LimitReached) => error.stop);
      child.runner = undefined;
      child.record({ type: 'result', result: madeUp(child, child.status.stop?.cause ?? cause) });
    },
    async merge({ into, ids = [] }) {
      await verifyTarget(workspace.processes, spec.descriptor.cwd, into);
      bases.set(baseKey(spec.descriptor.cwd, into), 'HEAD');
      return ids.map(
        (id): MergeResult => ({
          id,
          label: engine.trees.peek(id).descriptor.label,
          status: 'merged',
          diagnostic: null,
        }),
      );
    },
  });
  const workflow = engine.trees.create(spec, run, undefined, `${run.id}-0`, 0);
  workflow.tree.hold();

  // A timer fires as soon as no agent is open, so that a script which waits for minutes takes none.
  const clock: Clock = {
    ...shared.clock,
    after(_, fire) {
      void workflow.until(() => workflow.openBelow === 0).then(fire);
      return () => {};
    },
  };
  const { signal } = abortOnAny([spec.unstored?.signal]);
  const report = (event: ProviderEvent): void => void (event.type === 'checkpoint' && workflow.record(event));
  const parts = { ...shared, ...engine, clock, bases, reuse: undefined, announceLog() {} };
  const host = new Agents(workflow, { signal, wait: (work) => work, report }, parts);
  const { label: name, input: args, budget } = spec.descriptor;
  const text = textOf(spec.prompt);
  const end = await runScript({
    text,
    file: spec.descriptor.scriptFile,
    args,
    host,
    signal,
    memoryMb: budget.memoryMb,
    computeMs: budget.timeout,
  });
  const cause = await host.finish(end);
  spec.unstored?.signal?.throwIfAborted();
  const { value, notes } = workflow.status.checkpoint as unknown as WorkflowReport;
  const { children } = workflow;
  return {
    name,
    agents: children.length,
    phases: phasesOf(children),
    value,
    notes,
    diagnostic: cause?.diagnostic ?? null,
  };
}

/** The candidates and the judge of an agent with `bestOf` count against the run's limit too. */
async function startParts(agent: Child, parts: DelegationParts & Pick<SharedParts, 'workspace'>): Promise<undefined> {
  const { bestOf } = agent.descriptor;
  try {
    if (bestOf) await candidatesOf(agent, parts);
    if (bestOf?.judge) await judgeOf(agent, [], parts);
  } finally {
    for (const part of agent.children) parts.lifecycle.activate(part);
  }
  return undefined;
}

function madeUp(child: Child, cause: StopCause | undefined): SubagentResult {
  const { id, profile, isolation, check } = child.descriptor;
  if (cause) return resultOf(child, cause, []);
  const schema = shownOutputSchema(profile);
  return {
    ...resultOf(child, undefined, isolation ? [{ type: 'branch', name: id }] : []),
    output: 'A made-up answer.',
    structured: schema ? exampleOf(schema) : null,
    treeUsage: { ...NO_USAGE, outputTokens: TOKENS_PER_AGENT },
    ...(check && { check: { passed: true, rounds: 1, output: '' } }),
  };
}

function phasesOf(agents: Child[]): WorkflowPlan['phases'] {
  const phases = new Map<string | null, WorkflowPlan['phases'][number]>();
  for (const { ref } of agents) {
    const title = ref.phase ?? null;
    const counted = phases.get(title) ?? { title, agents: 0, backends: [] };
    const backend = [ref.provider, ref.model].filter(Boolean).join(' ');
    if (!counted.backends.includes(backend)) counted.backends.push(backend);
    counted.agents++;
    phases.set(title, counted);
  }
  return [...phases.values()];
}
