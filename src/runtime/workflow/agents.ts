import { unauthorized } from '../../contract/errors.js';
import { type MergeResult, mergeOptionsSchema } from '../../contract/merge.js';
import type { Json } from '../../contract/message.js';
import { parse } from '../../contract/parse.js';
import { permits } from '../../contract/policy.js';
import type { Turn } from '../../contract/provider.js';
import type { StopCause, SubagentResult } from '../../contract/result.js';
import { tokensOf, type Usage } from '../../contract/usage.js';
import {
  type AgentCall,
  exactTime,
  type MergeCall,
  type ScriptEnd,
  type ScriptHost,
  type Settle,
  type WorkflowAgents,
} from '../../contract/workflow.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { abortOnAny, onAbort } from '../../util/abort.js';
import { attempt } from '../../util/errors.js';
import { digestOf } from '../../util/files/digest.js';
import type { Child } from '../child/child.js';
import { derivedId } from '../child/derived-id.js';
import { reusedResult } from '../child/results.js';
import { isOpen } from '../child/status.js';
import { type DelegationParts, Delegator } from '../delegation/delegator.js';
import type { ChildSpec } from '../plan/planner.js';
import type { AgentReuse } from '../reuse/reuse.js';
import { CallPlanner, type CallPlannerParts } from './call-planner.js';
import { outcomeOf } from './outcome.js';
import { readScript } from './script/saved.js';
import { Tally, tooManyAgents } from './tally.js';
import { AgentWindow } from './window.js';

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
  private readonly window: AgentWindow;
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
    const placement = () => ({
      parent: workflow.status,
      cwd: workflow.cwd,
      costIsCapped: account.caps.some(({ unit }) => unit === 'cost'),
    });
    this.planner = new CallPlanner(parts, placement, this.tally);
    this.over = abortOnAny([turn.signal], undefined, parts.clock);
    this.window = new AgentWindow(() => run.concurrency ?? parts.config.concurrency, turn.wait);
    const caps = account.caps.flatMap(({ unit, limit }) => (unit === 'tokens' ? limit : []));
    this.tokenCap = caps.length > 0 ? Math.min(...caps) : null;
  }

  get maxAgents(): number {
    return this.workflow.run.childLimit;
  }

  async agent(call: AgentCall, settle: Settle): Promise<void> {
    const { trees, lifecycle, reuse } = this.parts;
    const { workflow, window } = this;
    const id = this.idOf(call);
    this.tally.agents.total++;
    const known = trees.get(id);
    if (known) {
      if (reuse) attempt(() => reuse.skip(this.planner.specOf(call)));
      if (!isOpen(known.status)) return this.settle(known, call, settle);
      return window.addOpen(() => this.follow(known, call, settle));
    }

    const spec = this.planner.plan(call);
    const match = reuse && (await reuse.match(spec));
    if (this.over.signal.aborted) return;
    if (workflow.run.delegated + window.waiting >= this.maxAgents) throw this.tally.lose(tooManyAgents(this.maxAgents));
    const create = (made: ChildSpec): Child => {
      if (match) reuse?.save(id, match);
      return trees.create(made, workflow.run, workflow, id);
    };
    if (match?.reused && match.earlier) {
      const child = create({ descriptor: spec.descriptor, prompt: [] });
      child.record({ type: 'result', result: reusedResult(match.earlier.result, child.descriptor) });
      return this.settle(child, call, settle, match.earlier.usage);
    }
    const { exhausted } = workflow.account;
    if (exhausted) throw this.tally.lose(outOfAllowance(exhausted, workflow.id));
    window.add(async () => {
      if (this.over.signal.aborted) return;
      const child = create(spec);
      lifecycle.activate(child);
      await this.follow(child, call, settle);
    });
  }

  async merge({ agents, options }: MergeCall): Promise<MergeResult[] | undefined> {
    const { workflow, branches } = this;
    const { sandbox, toolFilter } = workflow.descriptor.profile.policy;
    const asked = parse(mergeOptionsSchema, options);
    if (sandbox === 'read-only' || !permits(toolFilter, 'merge_subagents'))
      throw unauthorized(
        'This workflow may not merge. It needs the sandbox workspace-write, and the tool merge_subagents.',
      );
    const ids = (agents ?? asked.ids ?? [...branches.keys()]).map((each) => branches.get(each) ?? each);
    if (ids.length === 0) return [];
    this.hasMerged = true;
    const call = { key: '', signal: this.over.signal, resultChars: () => 0 };
    return this.turn.wait(new Delegator(this.parts, [workflow], call).merge({ ...asked, subagent_ids: ids }));
  }

  read(source: Parameters<ScriptHost['read']>[0]): string {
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
      tally.note(`Its agents left edits on branches. To land them: offshoot merge ${workflow.run.id} --into BRANCH`);
    this.turn.report({ type: 'checkpoint', data: tally.report(end) as unknown as Json });
    if (signal.aborted) return undefined;
    for (const child of workflow.openBelow > 0 ? workflow.children : [])
      this.parts.lifecycle.kill(child, 'Its script ended without waiting for it.');
    await workflow.until(() => workflow.openBelow === 0, signal);
    return tally.causeOf(end);
  }

  /** From the call as it was written, and not from its plan, which changes when an agent edits CLAUDE.md or an input. */
  private idOf({ prompt, options }: AgentCall): string {
    const { id, run, status } = this.workflow;
    const content = digestOf([prompt, options]);
    const occurrence = this.occurrences.get(content) ?? 0;
    this.occurrences.set(content, occurrence + 1);
    return `${run.id}-${derivedId(id, status.restarts, content, occurrence)}`;
  }

  private async follow(child: Child, call: AgentCall, settle: Settle): Promise<void> {
    const { signal } = this.over;
    await child.until(() => !isOpen(child.status), signal);
    if (signal.aborted) return;
    if (child.descriptor.profile.policy.sandbox !== 'read-only') this.parts.reuse?.lookAgain();
    this.settle(child, call, settle);
  }

  private settle(child: Child, call: AgentCall, settle: Settle, firstCost?: Usage): void {
    const result = child.status.results.at(-1) as SubagentResult;
    const usage = firstCost ?? result.treeUsage;
    const outcome = outcomeOf(result, call);
    this.tally.ended(result);
    for (const artifact of result.artifacts) {
      if (artifact.type === 'branch') this.branches.set(artifact.name, child.id);
      else if (artifact.type === 'patch') this.branches.set(child.id, child.id);
    }
    // Claude Code's budget is of output. A cap of ours counts input too, and `remaining()` must tell the truth about it.
    settle({ ...outcome, tokens: this.tokenCap === null ? usage.outputTokens : tokensOf(usage) });
  }
}
