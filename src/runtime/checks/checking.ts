import type { CheckPlan } from '../../contract/check.js';
import { conversationOf } from '../../contract/conversation.js';
import { textBlocks } from '../../contract/message.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { StopCause } from '../../contract/result.js';
import { lastWords, oneLine } from '../../util/text.js';
import { ProtectedFiles } from '../../workspace/checks/protected-files.js';
import { CheckCannotRun, type Verdict } from '../../workspace/checks/runner.js';
import { Access } from '../../workspace/sandbox/access.js';
import type { CallContext } from '../../workspace/tools/command.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';
import { answerOf, type ChildStatus, isOpen } from '../child/status.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { LogReader, Trees } from '../tree/trees.js';
import type { Activation } from '../turn/activation.js';
import { environmentOf } from '../turn/provider-turn.js';

interface CheckingParts {
  workspace: Workspace;
  trees: Trees;
  lifecycle: Lifecycle;
  logs(): LogReader;
  isUnderOuterCap: boolean;
  announceLog(child: Child, text: string): void;
}

const MAX_NAMED_FILES = 20;

/** Runs a child's check on each answer, and tells the child of a failure until its rounds are used up. */
export class Checking {
  private readonly prepared = new WeakSet<Child>();

  constructor(private readonly parts: CheckingParts) {}

  /** Comes before the model is called, so that nothing is spent on work that cannot be checked. */
  async prepare({ child, signal }: Activation, check: CheckPlan): Promise<void> {
    const probes = child.run.checkProblems;
    const key = keyOf(child);
    // Other children wait for this probe too, so it does not end with this child's turn.
    const context = this.contextOf(child, new AbortController().signal);
    if (!probes.has(key))
      probes.set(
        key,
        this.parts.workspace.checks.probe(check, context).catch((error) => error),
      );
    const problem = await probes.get(key);
    if (problem) throw problem;
    this.prepared.add(child);
    if (check.protect.length === 0 || child.status.protectedState || signal.aborted) return;
    child.record({ type: 'protected', state: this.notedBeside(child) ?? (await this.note(child)) });
  }

  private async note(child: Child): Promise<string> {
    const { state, unmatched } = await this.filesOf(child).note();
    const said = child.run.unmatchedGlobs;
    for (const glob of unmatched) {
      if (said.has(glob)) continue;
      said.add(glob);
      this.parts.announceLog(child, `protect: "${glob.replace(/^\*\*\//, '')}" matches no file; check its spelling.`);
    }
    return state;
  }

  /** In a shared folder, a child that is at work may have changed the files already, so its note of them is the true one. */
  private notedBeside(child: Child): string | undefined {
    const globsOf = ({ descriptor }: Child): string | undefined => descriptor.check?.protect.join('\0');
    for (const other of this.parts.trees.all) {
      const { run, cwd, status } = other;
      const sharesFiles = run === child.run && cwd === child.cwd && globsOf(other) === globsOf(child);
      if (sharesFiles && isOpen(status) && status.protectedState) return status.protectedState;
    }
    return undefined;
  }

  /** One round. If it fails and is not the last, the turn has a new input. */
  async judge(activation: Activation, check: CheckPlan, provider: SubagentProvider): Promise<void> {
    const { child, signal } = activation;
    const { checks } = this.parts.workspace;
    if (!child.status.answered) child.record({ type: 'answered' });
    const release = await (checks.isFull
      ? activation.waitForCap(checks.room(signal), 'keeps its slot')
      : checks.room(signal));
    const { passed, output } = await this.verdict(child, check, signal).finally(release);
    const round = (child.status.check?.rounds ?? 0) + 1;
    const isLast = passed || round >= check.rounds || !provider.prepareContinuable;
    child.record({ type: 'checked', passed, rounds: round, output, isLast });
    if (isLast) return;
    const feedback =
      `Your work failed its check (round ${round} of ${check.rounds}):\n\n$ ${check.shown}\n${output || '[No output.]'}\n\n` +
      'Fix the cause, and then give your whole answer again. The check gets that answer on standard input.';
    child.record({ type: 'input', content: textBlocks(feedback) });
  }

  /**
   * Undoes what a child did to its protected files. In a shared folder, a change that is not known to be the child's
   * may be a person's, and is `left` as it is.
   */
  async putBack(child: Child): Promise<{ undone: string[]; left: string[] }> {
    const { protectedState, descriptor } = child.status;
    // Its `cwd` is not its worktree if it was stopped before it was resumed, or if it works on another machine.
    if (!protectedState || !this.prepared.has(child)) return { undone: [], left: [] };
    const files = this.filesOf(child);
    const { changed, added } = await files.changedSince(protectedState);
    const reported = child
      .subtree()
      .flatMap(({ status }) => status.artifacts.map((each) => 'path' in each && each.path));
    const own = [...added, ...changed].filter((path) => descriptor.isolation || reported.includes(path));
    const undone = files.putBack(protectedState, own);
    return { undone, left: [...new Set([...changed, ...own])].filter((path) => !undone.includes(path)) };
  }

  private async verdict(child: Child, check: CheckPlan, signal: AbortSignal): Promise<Verdict> {
    const { checks, worktrees } = this.parts.workspace;
    const { undone, left } = await this.putBack(child);
    if (left.length > 0) return { passed: false, output: `[Protected files have changed: ${named(left)}.]` };
    const { protectedState, descriptor } = child.status;
    const watched = async (): Promise<Verdict> => {
      const verdict = await checks.run(check, answerOf(child.status), this.contextOf(child, signal));
      // The check runs the child's code, which could rewrite a test before that test is read.
      const changed = protectedState ? (await this.filesOf(child).changedSince(protectedState)).changed : [];
      if (changed.length === 0) return verdict;
      return {
        passed: false,
        output: `${verdict.output}\n[Protected files changed during the check: ${named(changed)}.]`,
      };
    };
    const verdict = await (descriptor.isolation ? worktrees.undoing(child.id, watched) : watched()).catch((error) =>
      this.stopOthers(child, error),
    );
    if (verdict.missing && !(await this.hasMentioned(child, verdict.missing)))
      this.stopOthers(child, new CheckCannotRun(check, verdict.output));
    if (undone.length === 0) return verdict;
    return { ...verdict, output: `[Protected files were put back as they were: ${named(undone)}.]\n${verdict.output}` };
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
    return { cwd: child.cwd, sandbox: child.descriptor.profile.policy.sandbox, env, signal };
  }

  private filesOf({ cwd, descriptor: { run, check } }: Child): ProtectedFiles {
    const { rules, worktrees } = this.parts.workspace;
    const access = new Access({ cwd, sandbox: 'read-only', rules });
    return new ProtectedFiles(access, check?.protect ?? [], worktrees.pathOf(`${run}-protected`));
  }
}

/** Children with the same key stand or fall together. A check that a model wrote speaks for no other child's. */
const keyOf = ({ descriptor: { id, origin, check, profile } }: Child): string =>
  `${origin === 'model' ? id : ''} ${profile.policy.sandbox} ${check?.script}`;

const named = (paths: string[]): string =>
  paths.slice(0, MAX_NAMED_FILES).join(', ') + (paths.length > MAX_NAMED_FILES ? ', …' : '');

export function checkFailed({ descriptor, check }: ChildStatus): StopCause {
  const { rounds = 1, output = '' } = check ?? {};
  const command = oneLine(descriptor.check?.shown ?? '', 200);
  const ending = output && `: ${lastWords(output, 300)}`;
  const times = rounds === 1 ? '' : ` ${rounds} times`;
  return { stopReason: 'check-failed', diagnostic: `The check "${command}" failed${times}${ending || '.'}` };
}
