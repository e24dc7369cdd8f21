import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type CheckPlan, strictCheckOf } from '../../contract/check.js';
import { conversationOf } from '../../contract/conversation.js';
import { textBlocks } from '../../contract/message.js';
import { networkOf } from '../../contract/network.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { StopCause } from '../../contract/result.js';
import { lastWords, oneLine, type Redactor } from '../../util/text.js';
import { Passes } from '../../workspace/checks/passes.js';
import { CheckCannotRun, type Verdict } from '../../workspace/checks/runner.js';
import { CHECK_OUTPUT } from '../../workspace/sandbox/access.js';
import type { CallContext } from '../../workspace/tools/command.js';
import type { Child } from '../child/child.js';
import { environmentOf } from '../child/environment.js';
import { answerOf, type ChildStatus, isOpen } from '../child/status.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { LogReader } from '../tree/trees.js';
import { briefingOn } from './briefing.js';
import { findingsBefore, verdictOnFix } from './fixing.js';
import { Protection, type ProtectionParts, type RunCheck } from './protection.js';
import { type CheckTrials, mayWrite } from './trials.js';

interface CheckingParts extends ProtectionParts {
  lifecycle: Lifecycle;
  trials: CheckTrials;
  redact: Redactor;
  logs(): LogReader;
  isUnderOuterCap: boolean;
}

/** What a check needs of the turn that it is a part of. */
interface CheckedTurn {
  child: Child;
  signal: AbortSignal;
  waitUntimed<T>(work: Promise<T>, slot: 'keeps its slot'): Promise<T>;
}

/** Runs a child's check on each answer, and tells the child of a failure until its rounds are used up. */
export class Checking {
  private readonly protection: Protection;
  private readonly passes = new Passes();

  constructor(private readonly parts: CheckingParts) {
    this.protection = new Protection(parts);
  }

  /** Comes before the model is called, so that nothing is spent on work that cannot be checked. */
  async prepare(turn: CheckedTurn, check: CheckPlan): Promise<void> {
    const { child, signal } = turn;
    const probes = child.run.checkProblems;
    const key = programKeyOf(child);
    // Other children wait for this probe too, so it does not end with this child's turn.
    const context = this.contextOf(child, new AbortController().signal);
    if (!probes.has(key))
      probes.set(
        key,
        this.parts.workspace.checks.probe(check, context).catch((error) => error),
      );
    const problem = (await probes.get(key)) ?? (await probes.get(keyOf(child)));
    if (problem) throw problem;
    const isNew = !child.status.checkBriefing && child.status.step.number === 0;
    const trial = isNew ? await this.tryFirst(turn, check) : undefined;
    if (signal.aborted) return;
    await this.protection.begin(child, check);
    const defining = child.status.protection?.defining;
    if (isNew)
      child.record({
        type: 'briefed',
        ...briefingOn({ check, mayWrite: mayWrite(child.descriptor), defining, trial }),
      });
  }

  /** Without an answer, a check can only tell of files that the child may change. A mender has been told already. */
  private async tryFirst(turn: CheckedTurn, plan: CheckPlan): Promise<Verdict | undefined> {
    const { child, signal } = turn;
    const { descriptor, run } = child;
    const check = strictCheckOf(plan);
    if (!check || !mayWrite(descriptor) || descriptor.role === 'mender') return undefined;
    const tried = { ...descriptor, check, start: child.status.base };
    const trying = this.parts.trials.verdictOn(tried, this.contextOf(child, signal).env, signal);
    const trial = await turn.waitUntimed(trying, 'keeps its slot');
    if (trial?.passed === false && !descriptor.after && run.isFirstNotice(`fails ${check.script}`))
      this.parts.announceLog(
        child,
        `The check "${oneLine(check.shown, 200)}" already fails, before any task's work. The tasks are told how${trial.output ? `: ${lastWords(trial.output, 300)}` : '.'}`,
      );
    return trial;
  }

  /** One round. If it fails and is not the last, the turn has a new input. */
  async runRound(turn: CheckedTurn, check: CheckPlan, provider: SubagentProvider): Promise<void> {
    const { child, signal } = turn;
    const { checks } = this.parts.workspace;
    if (!child.status.answered) child.record({ type: 'answered' });
    const release = await (checks.isFull
      ? turn.waitUntimed(checks.room(signal), 'keeps its slot')
      : checks.room(signal));
    const { passed, output, whole } = await this.verdict(child, check, signal).finally(release);
    const round = (child.status.check?.rounds ?? 0) + 1;
    const isLast = passed || round >= check.rounds || !provider.prepareContinuable;
    child.record({ type: 'checked', passed, rounds: round, output, isLast });
    if (isLast) return;
    const rest =
      whole && !child.plan.outside
        ? `\n[All of it is in ${await this.save(child, whole)}, which grep and read_file can open.]`
        : '';
    const feedback =
      `Your work failed its check (round ${round} of ${check.rounds}):\n\n$ ${check.shown}\n${output || '[No output.]'}${rest}\n\n` +
      'Fix the cause, and then give your whole answer again. The check gets that answer on standard input.';
    child.record({ type: 'input', content: textBlocks(feedback) });
  }

  private async save({ id }: Child, output: string): Promise<string> {
    const path = this.parts.workspace.worktrees.pathOf(id, `-${randomUUID()}${CHECK_OUTPUT}`);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, this.parts.redact(output));
    return path;
  }

  /** Undoes what an attempt that has not passed did to its protected files. */
  putBack(child: Child): Promise<void> {
    return this.protection.giveUp(child);
  }

  private async verdict(child: Child, check: CheckPlan, signal: AbortSignal): Promise<Verdict> {
    const { worktrees } = this.parts.workspace;
    const [answer, context] = [answerOf(child.status), this.contextOf(child, signal)];
    const runs: [conditions: object, Verdict][] = [];
    const run = async (): Promise<Verdict> => {
      // A check that is not confined, or that has a network, may depend on anything.
      const isClosed = context.sandbox !== 'full-access' && !child.descriptor.profile.policy.network;
      const files = child.descriptor.isolation && isClosed && (await worktrees.fingerprint(child.id));
      const conditions = { run: child.descriptor.run, files, check, answer };
      const verdict = (files && this.passes.get(conditions)) || (await this.runChecks(child, check, answer, context));
      if (files && verdict.passed) runs.push([conditions, verdict]);
      return verdict;
    };
    const runCheck: RunCheck = (around = () => run()) =>
      child.descriptor.isolation ? worktrees.undoing(child.id, () => around(run)) : around(run);
    const verdict = await this.protection.guard(child, runCheck).catch((error) => this.stopOthers(child, error));
    if (verdict.missing && !(await this.hasMentioned(child, verdict.missing.name)))
      this.stopOthers(child, new CheckCannotRun(check, verdict.output));
    // Only now is it known that the check left the protected files alone.
    if (verdict.passed) for (const passed of runs) this.passes.add(...passed);
    return verdict;
  }

  private async runChecks(child: Child, check: CheckPlan, answer: string, context: CallContext): Promise<Verdict> {
    const { checks, worktrees } = this.parts.workspace;
    let verdict = await checks.run(check, answer, context);
    if (!check.fixes) return verdict;
    const { file, commit, also } = check.fixes;
    if (!verdict.passed) {
      const report = await worktrees.reportIn(child.id, verdict.whole ?? verdict.output);
      verdict = verdictOnFix(file, findingsBefore(child, commit), verdict, report);
    }
    const other = verdict.passed && also && (await checks.run(also, answer, context));
    return other && !other.passed
      ? { ...other, output: `[That is fine, but this fails.]\n$ ${also.shown}\n${other.output}` }
      : verdict;
  }

  /** A missing script may be one that the child was to write, or has deleted. It is then the child's to mend. */
  private async hasMentioned({ id }: Child, missing: string): Promise<boolean> {
    const { messages, data } = await conversationOf(this.parts.logs(), id);
    const said = messages.filter(({ role }, index) => role === 'assistant' || index === data.task);
    return JSON.stringify(said).includes(missing.replace(/^.*\//, ''));
  }

  private stopOthers(child: Child, error: unknown): never {
    if (!(error instanceof CheckCannotRun)) throw error;
    const key = keyOf(child);
    child.run.checkProblems.set(key, Promise.resolve(error));
    for (const other of this.parts.trees.all) {
      const { run, descriptor, status } = other;
      if (run === child.run && descriptor.check && isOpen(status) && keyOf(other) === key)
        this.parts.lifecycle.stop(other, 'failure', { stopReason: 'error', diagnostic: error.message });
    }
    throw error;
  }

  private contextOf(child: Child, signal: AbortSignal): CallContext {
    const env = environmentOf(child, this.parts.isUnderOuterCap);
    const { policy } = child.descriptor.profile;
    // What a check gets from a host is no part of the answer.
    const network = networkOf(
      policy,
      (use) => use.type === 'refused' && !signal.aborted && child.record({ type: 'network', use }),
    );
    return { cwd: child.cwd, sandbox: policy.sandbox, network, env, signal };
  }
}

/** Children with the same key have the same syntax and program. A check that a model wrote speaks for no other child's. */
const programKeyOf = ({ descriptor: { id, origin, cwd, check, profile } }: Child): string =>
  JSON.stringify([origin === 'model' ? id : '', profile.policy.sandbox, cwd, check?.script]);

/** Children with the same key run the very same command, values included, and so stand or fall together. */
const keyOf = (child: Child): string => `${programKeyOf(child)} ${child.descriptor.check?.shown}`;

export function checkFailed({ descriptor, check }: ChildStatus): StopCause {
  const { rounds = 1, output = '' } = check ?? {};
  const command = oneLine(descriptor.check?.shown ?? '', 200);
  // The verdict on a fix begins with its cause.
  const ending = output && `: ${descriptor.check?.fixes?.file ? oneLine(output, 300) : lastWords(output, 300)}`;
  const times = rounds === 1 ? '' : ` ${rounds} times`;
  return { stopReason: 'check-failed', diagnostic: `The check "${command}" failed${times}${ending || '.'}` };
}
