import { unauthorized } from '../../contract/errors.js';
import type { ScriptMerge } from '../../contract/log.js';
import { type MergeResult, mergeOptionsSchema } from '../../contract/merge.js';
import type { Json } from '../../contract/message.js';
import { parse } from '../../contract/parse.js';
import { permits } from '../../contract/policy.js';
import type { Turn } from '../../contract/provider.js';
import type { StopCause, SubagentResult } from '../../contract/result.js';
import { tokensOf } from '../../contract/usage.js';
import {
  type AgentCall,
  exactTime,
  type MergeCall,
  type ScriptEnd,
  type ScriptHost,
  type ScriptText,
  type Settle,
  type WorkflowAgents,
} from '../../contract/workflow.js';
import { abortOnAny, onAbort } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import { digestOf } from '../../util/files/digest.js';
import type { Child } from '../child/child.js';
import { type DelegationParts, Delegator } from '../delegation/delegator.js';
import type { AgentReuse } from '../reuse/reuse.js';
import { type ChildKey, LimitReached, placementUnder } from '../tree/children.js';
import { CallPlanner, type CallPlannerParts } from './call-planner.js';
import { OpenAgents } from './open-agents.js';
import { outcomeOf } from './outcome.js';
import { readScript } from './script/saved.js';
import { Tally } from './tally.js';

export interface WorkflowParts extends DelegationParts, CallPlannerParts {
  /** Nothing unless the run has a name. */
  reuse: AgentReuse | undefined;
  announceLog(child: Child, text: string): void;
}

/** Serves one turn of a workflow. Each agent is a child whose id comes from its call, so a replay finds it again. */
export class Agents implements WorkflowAgents {
  readonly tokenCap: number | null;
  private readonly tally = new Tally((note) => this.log(note));
  private readonly planner: CallPlanner;
  private readonly open: OpenAgents;
  private readonly occurrences = new Map<string, number>();
  /** The id of the agent that left each branch. */
  private readonly branches = new Map<string, string>();
  private hasMerged = false;
  private readonly over: AbortController;

  constructor(
    private readonly workflow: Child,
    private readonly turn: Pick<Turn, 'signal' | 'wait' | 'report'>,
    private readonly parts: WorkflowParts,
  ) {
    const { account, run } = workflow;
    const { lifecycle, config } = parts;
    this.planner = new CallPlanner(parts, this.tally);
    this.over = abortOnAny([turn.signal]);
    const concurrency = (): number => run.concurrency ?? config.concurrency;
    this.open = new OpenAgents(workflow, { lifecycle, concurrency, wait: turn.wait, signal: this.over.signal });
    const caps = account.caps.flatMap(({ unit, limit }) => (unit === 'tokens' ? limit : []));
    this.tokenCap = caps.length > 0 ? Math.min(...caps) : null;
  }

  get maxAgents(): number {
    return this.workflow.run.childLimit;
  }

  async agent(call: AgentCall, settle: Settle): Promise<void> {
    const { children, reuse } = this.parts;
    const { workflow, planner, tally } = this;
    tally.agents.total++;
    let agent: Child;
    try {
      agent = await children.make(workflow, {
        key: this.keyOf([call.prompt, call.options]),
        plan: (under) => planner.plan(call, under),
        reuse,
      });
    } catch (error) {
      throw error instanceof LimitReached
        ? tally.lose(error.stop)
        : tally.refused(error, planner.isConfigAtFault(error, call, placementUnder(workflow)));
    }
    if (this.over.signal.aborted && !this.turn.signal.aborted) return this.stop(agent);
    if (agent.result) return this.settle(agent, call, settle);
    const onEnd = (): void => {
      if (agent.descriptor.profile.policy.sandbox !== 'read-only') reuse?.lookAgain();
      this.settle(agent, call, settle);
    };
    this.open.add({ agent, onEnd });
  }

  merge(call: MergeCall, settle: Settle): void {
    const { workflow } = this;
    // A replay meets the agents in another order than they ended in.
    const ids = this.agentsIn(call).sort();
    // An agent that has been retried since has other edits.
    const turns = ids.map((id) => this.parts.trees.get(id)?.status.resultSeq);
    const key = this.keyOf([ids, turns, call.options]).join(' ');
    const give = ({ results, settledAt }: ScriptMerge): void => settle({ value: results, at: settledAt });
    this.hasMerged ||= ids.length > 0;
    const earlier = workflow.status.merges.find((each) => each.call === key);
    if (earlier) return void give(earlier);
    this.mergeNow(ids, call.options).then(
      (results) => {
        if (!results || this.over.signal.aborted) return;
        const merged = { call: key, results, settledAt: exactTime() };
        workflow.record({ type: 'merged', ...merged });
        give(merged);
      },
      // A merge that a pause has stopped is no answer, and is made again when the script is resumed.
      (error) => workflow.run.paused.aborted || settle({ error: messageOf(error), at: exactTime() }),
    );
  }

  private agentsIn({ agents, options }: MergeCall): string[] {
    const named = agents ?? parse(mergeOptionsSchema, options).ids ?? [...this.branches.keys()];
    return named.map((each) => this.branches.get(each) ?? each);
  }

  private async mergeNow(ids: string[], options: MergeCall['options']): Promise<MergeResult[] | undefined> {
    const { workflow } = this;
    const { sandbox, toolFilter } = workflow.descriptor.profile.policy;
    const asked = parse(mergeOptionsSchema, options);
    if (sandbox === 'read-only' || !permits(toolFilter, 'merge_subagents'))
      throw unauthorized(
        'This workflow may not merge. It needs the sandbox workspace-write, and the tool merge_subagents.',
      );
    if (ids.length === 0) return [];
    const call = { key: '', signal: this.over.signal, resultChars: () => 0 };
    return this.turn.wait(new Delegator(this.parts, [workflow], call).merge({ ...asked, subagent_ids: ids }));
  }

  read(source: Parameters<ScriptHost['read']>[0]): ScriptText {
    const { cwd, descriptor } = this.workflow;
    return readScript(source, { cwd, sandbox: descriptor.profile.policy.sandbox, rules: this.parts.rules });
  }

  after(ms: number, settle: Settle): void {
    const timer = abortOnAny([this.over.signal], Math.max(0, ms), this.parts.clock);
    onAbort(timer.signal, () => settle({ at: exactTime() }));
  }

  log(text: string): void {
    this.turn.report({ type: 'print', text: `${text}\n` });
    this.parts.announceLog(this.workflow, text);
  }

  note(text: string): void {
    this.tally.note(text);
  }

  async finish(end: ScriptEnd | undefined): Promise<StopCause | undefined> {
    const { workflow, tally } = this;
    const { signal } = this.turn;
    this.over.abort();
    // Claude Code's scripts never learn of their agents' branches, so nothing else would tell the user.
    if (this.branches.size > 0 && !this.hasMerged)
      tally.note(`Its agents left edits on branches. To merge them: offshoot merge ${workflow.run.id} --into BRANCH`);
    this.turn.report({ type: 'checkpoint', data: tally.report(end) as unknown as Json });
    if (signal.aborted) return undefined;
    for (const agent of workflow.openBelow > 0 ? workflow.children : []) this.stop(agent);
    await workflow.until(() => workflow.openBelow === 0, signal);
    return tally.causeOf(end);
  }

  /** From the call as it was written, and not from its plan, which changes when an agent edits CLAUDE.md or an input. */
  private keyOf(call: unknown[]): ChildKey {
    const content = digestOf(call);
    const occurrence = this.occurrences.get(content) ?? 0;
    this.occurrences.set(content, occurrence + 1);
    return [this.workflow.status.restarts, content, occurrence];
  }

  private stop(agent: Child): void {
    this.parts.lifecycle.kill(agent, 'Its script ended without waiting for it.');
  }

  private settle(child: Child, call: AgentCall, settle: Settle): void {
    const result = child.result as SubagentResult;
    const usage = child.unstored.reused?.usage ?? result.treeUsage;
    const outcome = outcomeOf(result, call);
    this.tally.ended(result, outcome);
    for (const artifact of result.artifacts) {
      if (artifact.type === 'branch') this.branches.set(artifact.name, child.id);
      else if (artifact.type === 'patch') this.branches.set(child.id, child.id);
    }
    // Claude Code's budget is of output. A cap of ours counts input too, and `remaining()` must tell the truth about it.
    settle({ ...outcome, tokens: this.tokenCap === null ? usage.outputTokens : tokensOf(usage) });
  }
}
