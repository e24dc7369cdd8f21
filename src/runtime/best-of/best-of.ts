import { textBlocks, textOf } from '../../contract/message.js';
import type { StopCause, SubagentResult } from '../../contract/result.js';
import { canonical } from '../../models/answers.js';
import { aborted } from '../../scheduler/causes.js';
import { head } from '../../util/text.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';
import { derivedId } from '../child/derived-id.js';
import { answerOf, isOpen } from '../child/status.js';
import { currentTier } from '../plan/escalation.js';
import type { ChildSpec, Planner } from '../plan/planner.js';
import type { Registry } from '../plan/registry.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Trees } from '../tree/trees.js';
import type { Activation } from '../turn/activation.js';

interface BestOfParts {
  workspace: Pick<Workspace, 'worktrees'>;
  trees: Trees;
  lifecycle: Lifecycle;
  planner: Planner;
  registry: Registry;
}

/** The candidates share this much of the judge's prompt. */
const JUDGED_CHARS = 120_000;

/**
 * The turn of a task with `bestOf`. It calls no model itself: its candidates are its children, so one cap covers them and
 * a resume finds them again. Their worktrees are made from its own, so all start from the same files.
 */
export class BestOf {
  private readonly task: Child;

  constructor(
    private readonly activation: Activation,
    private readonly parts: BestOfParts,
  ) {
    this.task = activation.child;
  }

  /** Takes on the answer and the edits of the best candidate, and gives its result and why that will not do, if so. */
  async choose(): Promise<{ best: SubagentResult; cause?: StopCause } | undefined> {
    const { task } = this;
    const { bestOf, check } = task.descriptor;
    const { count = 1, judge } = bestOf ?? {};
    const candidates = Array.from({ length: count }, (_, n) => this.child(`${n}`, () => this.candidate(n)));
    const passed = (): Child[] => candidates.filter((each) => resultOf(each)?.stopReason === 'completed');
    if (check && !judge) {
      await this.until(() => task.openBelow === 0 || passed().length > 0);
      for (const each of candidates)
        if (isOpen(each.status) && !this.activation.signal.aborted)
          this.parts.lifecycle.stop(each, 'kill', aborted('Another candidate passed first.'));
    }
    if (!(await this.until(() => task.openBelow === 0))) return undefined;

    const good = passed().sort((a, b) => (check && !judge ? (a.status.endedAt ?? 0) - (b.status.endedAt ?? 0) : 0));
    const failed = candidates.find((each) => resultOf(each)?.stopReason === 'check-failed') ?? candidates[0];
    const picked = judge && good.length > 1 ? await this.judged(good, judge) : {};
    if (this.activation.signal.aborted) return undefined;
    const best = picked.winner ?? (check || judge ? good[0] : mostCommon(good)) ?? (failed as Child);
    const result = resultOf(best) as SubagentResult;
    await this.adopt(best, result);
    return { best: result, cause: picked.cause ?? causeOf(result) };
  }

  /** Call it once the choice is stored. */
  async dropBranches(): Promise<void> {
    for (const { id, descriptor, status } of this.task.children) {
      const hasBranch = status.results.at(-1)?.artifacts.some(({ type }) => type === 'branch');
      if (hasBranch && descriptor.isolation) await this.parts.workspace.worktrees.dropBranch(id, this.task.cwd);
    }
  }

  private async adopt(best: Child, { output, artifacts }: SubagentResult): Promise<void> {
    const { task } = this;
    if (task.descriptor.isolation) await this.parts.workspace.worktrees.replaceEdits(task.id, await this.patchOf(best));
    for (const artifact of artifacts)
      if (artifact.type !== 'branch' && artifact.type !== 'patch') task.record({ type: 'artifact', artifact });
    if (output) task.record({ type: 'reply', content: textBlocks(output) });
  }

  private async patchOf(candidate: Child): Promise<string> {
    if (!this.task.descriptor.isolation) return '';
    const patch = resultOf(candidate)?.artifacts.find((each) => each.type === 'patch');
    return patch?.diff ?? this.parts.workspace.worktrees.patchOf(candidate.id, this.task.cwd);
  }

  private async judged(candidates: Child[], criteria: string): Promise<{ winner?: Child; cause?: StopCause }> {
    const share = Math.floor(JUDGED_CHARS / candidates.length / 2);
    const part = (tag: string, text: string): string => {
      const shown = text.length > share ? `${head(text, share)}\n[Cut.]` : text;
      return text && `<${tag}>\n${shown.replace(/<(\/?(?:candidate|answer|edits)\b)/gi, '‹$1')}\n</${tag}>\n`;
    };
    const shown = await Promise.all(
      candidates.map(async (each, n) => {
        const work = part('answer', answerOf(each.status)) + part('edits', await this.patchOf(each));
        return `<candidate number="${n + 1}">\n${work}</candidate>`;
      }),
    );
    const prompt = [
      criteria,
      `Each candidate below was given this task:\n<task>\n${textOf(this.task.status.task, '\n\n')}\n</task>`,
      ...shown,
      `Pick the best. Give its number, from 1 to ${candidates.length}, as the "winner", or else end your answer with it.`,
    ].join('\n\n');
    const judge = this.child('judge', () => this.judge(prompt, candidates.length));
    if (!(await this.until(() => this.task.openBelow === 0))) return {};

    const result = resultOf(judge) as SubagentResult;
    const winner = candidates[Number(answerOf(judge.status).match(/\d+/g)?.at(-1)) - 1];
    const cause =
      causeOf(result) ?? (winner ? undefined : { stopReason: 'error' as const, diagnostic: 'It named none.' });
    if (!cause) return { winner };
    return {
      cause: { ...cause, diagnostic: `The judge picked no candidate, so this is the first one. ${cause.diagnostic}` },
    };
  }

  private candidate(n: number): ChildSpec {
    const { descriptor, status, cwd, unstored } = this.task;
    const { id, run, root, index, bestOf, base, remote, ...shared } = descriptor;
    const own = { label: `${descriptor.label} #${n + 1}`, mode: 'foreground', parentSession: id, cwd } as const;
    return {
      descriptor: { ...shared, ...own, seedLength: status.finishedLength, profile: currentTier(status) },
      prompt: status.task,
      unstored: { typed: unstored.typed },
    };
  }

  private judge(prompt: string, count: number): ChildSpec {
    const { task } = this;
    const { label, id, delegationDepth, budget, origin } = task.descriptor;
    const { provider } = task.ref;
    const { capabilities, inheritsParentContext } = this.parts.registry.get(provider);
    const winner = { type: 'integer', minimum: 1, maximum: count };
    const outputSchema = { type: 'object', properties: { winner }, required: ['winner'], additionalProperties: false };
    const spec = this.parts.planner.plan(
      {
        ...{ prompt, label: `${label} judge`, model: currentTier(task.status).model, delegate: false },
        provider: inheritsParentContext ? 'spawn' : provider,
        ...(capabilities.sandbox && { sandbox: 'read-only' }),
        ...(capabilities.toolFilter && { toolFilter: task.descriptor.profile.policy.toolFilter }),
        ...(capabilities.outputSchema && { outputSchema }),
      },
      { origin: 'program', mode: 'foreground', parent: undefined, cwd: task.cwd, costIsCapped: false },
    );
    return { ...spec, descriptor: { ...spec.descriptor, parentSession: id, delegationDepth, budget, origin } };
  }

  /** The same name gives the same child, throughout an attempt. */
  private child(name: string, spec: () => ChildSpec): Child {
    const { task } = this;
    const { trees, lifecycle } = this.parts;
    const id = `${task.run.id}-${derivedId(task.id, task.status.attempts.length, name)}`;
    if (!trees.get(id) && task.descriptor.origin === 'model' && task.run.isAtChildLimit)
      throw new Error('The run has started all of its subagents, so there is no room for its candidates.');
    const child = trees.get(id) ?? trees.create(spec(), task.run, task, id);
    lifecycle.activate(child);
    return child;
  }

  /** Says whether the turn goes on. The task needs no slot again, and its candidates may need its right to a process. */
  private async until(condition: () => boolean): Promise<boolean> {
    const { activation, task } = this;
    activation.releaseSlot();
    await activation.wait(task.until(condition, activation.signal), 'gives up its slot');
    return !activation.signal.aborted;
  }
}

const resultOf = ({ status }: Child): SubagentResult | undefined =>
  isOpen(status) ? undefined : status.results.at(-1);

const causeOf = ({ stopReason, diagnostic, outage }: SubagentResult): StopCause | undefined =>
  stopReason === 'completed' ? undefined : { stopReason, diagnostic: diagnostic ?? '', ...(outage && { outage }) };

/** A tie goes to the earlier candidate. */
function mostCommon(candidates: Child[]): Child | undefined {
  const votes = candidates.map(({ status }) => canonical(answerOf(status)));
  const counts = votes.map((vote) => votes.filter((each) => each === vote).length);
  return candidates[counts.indexOf(Math.max(...counts))];
}
