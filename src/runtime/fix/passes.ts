import { invalid } from '../../contract/errors.js';
import { type FixEnding, problemsText, totalOf } from '../../contract/fix.js';
import type { FixTask } from '../../contract/fix-task.js';
import type { Task } from '../../contract/request.js';
import { isRunCap } from '../../contract/result.js';
import type { RunFix } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { messageOf } from '../../util/errors.js';
import { oneLine, type Redactor } from '../../util/text.js';
import { fillCheck } from '../../workspace/checks/fill.js';
import { Git, toText } from '../../workspace/git/git.js';
import { suppressionsIn } from '../../workspace/problems/suppressions.js';
import type { Workspace } from '../../workspace/workspace.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import type { RunState } from '../child/run-state.js';
import { Target } from '../merge/target.js';
import type { ChildSpec } from '../plan/planner.js';
import { type Look, lookAt } from './look.js';
import { passOf } from './tasks.js';

const MAX_PASSES = 10;
const MAX_LISTED = 100;

export interface PassParts {
  workspace: Workspace;
  store: Store;
  redact: Redactor;
  plan(task: Task): ChildSpec;
  notify(text: string): void;
}

/** The run's new record, and the tasks that go with it. There are none once the fix has ended. */
export interface Pass extends ReturnType<typeof passOf> {
  fix: RunFix;
}

/** Decides what a run of `fix` does next, from what its command finds on the branch. It stores nothing. */
export class Passes {
  private readonly descriptor: ChildSpec['descriptor'];
  private readonly git: Promise<Git>;

  /** Throws if no task could be planned with these settings, which is then before the command has run. */
  constructor(
    private readonly parts: PassParts,
    private readonly run: RunState,
    private readonly job: { command: string; task: FixTask },
  ) {
    const start = run.record.fix?.passes[0]?.commit ?? run.record.fix?.latest.commit;
    const task = { ...job.task, prompt: 'Fix it', check: job.command, base: start ?? job.task.base ?? 'HEAD' };
    this.descriptor = parts.plan(task).descriptor;
    if (this.descriptor.profile.policy.sandbox === 'read-only')
      throw invalid('The sandbox is read-only, so nothing could be fixed. It needs workspace-write.');
    this.git = Git.open(parts.workspace.processes, repositoryFor(this.descriptor.cwd));
  }

  private get branch(): string {
    return this.run.record.merge?.options.into ?? '';
  }

  async first(signal: AbortSignal): Promise<Pass> {
    const { notify } = this.parts;
    const [git, tip] = [await this.git, await this.tip()];
    const isNew = !(await git.lookUp(`refs/heads/${this.branch}`)) && tip === this.descriptor.base;
    const where = isNew ? (this.job.task.base ?? 'HEAD') : `the branch ${this.branch}`;
    const isDirty = await git.run(['--no-optional-locks', 'status', '--porcelain', '--ignore-submodules']);
    notify(`Running ${oneLine(this.job.command, 100)} on ${where}${isDirty ? ', without your uncommitted work' : ''}…`);
    const look = await this.look(tip, signal).catch((error) => {
      signal.throwIfAborted();
      throw invalid(this.parts.redact(messageOf(error)));
    });
    if (look.cannotRun) throw invalid(this.parts.redact(look.cannotRun.message));
    const fix = { ...this.job, passes: [], suppressions: 0, deleted: [], ...this.summaryOf(look) };
    return this.passFrom({ ...fix, ending: look.problems.length > 0 ? null : 'passed' }, look, 0);
  }

  /** Once a pass is merged. With `mayPay` false, it only says how things stand. */
  async next(before: RunFix, mayPay: boolean, signal: AbortSignal): Promise<Pass> {
    const tip = await this.tip();
    const { latest, passes } = before;
    const isKnown = tip === latest.commit && (totalOf(latest) === 0 || !mayPay || tip === passes.at(-1)?.commit);
    const look = isKnown ? undefined : await this.look(tip, signal);
    const fix = look ? { ...before, ...this.summaryOf(look), ...(await this.changesUpTo(tip)) } : before;
    const ending = this.endingOf(fix) ?? (mayPay && look && !look.cannotRun ? null : 'no-progress');
    const count = this.parts.store.read.counts(this.run.id).tasks;
    return this.passFrom({ ...fix, ending }, look ?? { findings: latest, problems: [] }, count);
  }

  private passFrom(fix: RunFix, look: Look, firstTask: number): Pass {
    const { plan, notify } = this.parts;
    if (fix.ending) return { fix, tasks: [], plan };
    const { findings, problems } = look;
    const passes = [...fix.passes, { ...findings, firstTask }];
    const { length: files } = findings.counts;
    const what = problems[0]?.file
      ? `${problemsText(problems.length)} in ${files} ${files === 1 ? 'file' : 'files'}`
      : 'it fails and names no file, so that is one task';
    notify(`Pass ${passes.length}: ${what}.`);
    return { fix: { ...fix, passes }, ...passOf(this.job, look, plan) };
  }

  /** Problems that an earlier pass began with would only go round in a circle. */
  private endingOf({ passes, latest }: RunFix): FixEnding | undefined {
    if (totalOf(latest) === 0) return 'passed';
    const { limit, sample } = this.run.record.naming ?? {};
    const first = passes.at(-1)?.firstTask ?? 0;
    for (const { result } of this.parts.store.read.results(this.run.id))
      if ((result.index ?? 0) >= first && isRunCap(result.diagnostic)) return 'cap';
    if (limit ?? sample) return 'trial';
    if (passes.some(({ digest, commit }) => digest === latest.digest || commit === latest.commit)) return 'no-progress';
    return passes.length >= MAX_PASSES ? 'too-many-passes' : undefined;
  }

  private async tip(): Promise<string> {
    return new Target(await this.git, this.branch, this.descriptor.base).tip();
  }

  private look(commit: string, signal: AbortSignal): Promise<Look> {
    const check = fillCheck(this.job.command, undefined, this.descriptor.check?.timeout);
    return lookAt(this.parts.workspace, { ...this.descriptor, run: this.run.id, check }, commit, signal);
  }

  private summaryOf({ findings, problems }: Look): Pick<RunFix, 'latest' | 'problems'> {
    const lines = problems.slice(0, MAX_LISTED).map(({ lines: [first = ''] }) => this.parts.redact(first));
    return { latest: findings, problems: lines.map((line) => oneLine(line, 400)) };
  }

  private async changesUpTo(tip: string): Promise<Pick<RunFix, 'suppressions' | 'deleted'>> {
    const git = await this.git;
    const range = ['diff-tree', '-r', '-M', '--no-ext-diff', '--no-textconv', this.descriptor.base ?? tip, tip];
    const deleted = await git.list([...range, '-z', '--name-only', '--diff-filter=D']);
    return { suppressions: suppressionsIn(await git.run([...range, '-U0'])), deleted: deleted.map(toText) };
  }
}
