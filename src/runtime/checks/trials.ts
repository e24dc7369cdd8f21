import { resolve } from 'node:path';
import type { Check } from '../../contract/check.js';
import type { Descriptor } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import { networkOf } from '../../contract/network.js';
import { unlessAborted } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import { digestOf } from '../../util/files/digest.js';
import { isWithin } from '../../util/files/paths.js';
import { oneLine } from '../../util/text.js';
import { CheckCannotRun, type Verdict } from '../../workspace/checks/runner.js';
import { noteOnHiddenFixtures } from '../../workspace/sandbox/hidden-paths.js';
import type { Workspace } from '../../workspace/workspace.js';

const MAX_REMEMBERED = 200;
const SLOW_MS = 2000;
/** Any further commands are tried by the first task that has them, so that a run of thousands starts at once. */
const MAX_TRIED_UP_FRONT = 16;

type Tried = Pick<
  Descriptor,
  'run' | 'origin' | 'parentSession' | 'cwd' | 'isolation' | 'base' | 'after' | 'profile'
> & {
  check: Check;
  /** The commit that it starts from, if that is not its `base`. */
  start?: string;
};

interface Trial {
  verdict: Promise<Verdict>;
  stop: AbortController;
  /** How many wait for it. It is stopped if the last of them gives up. */
  waiting: number;
}

export const mayWrite = ({ profile }: Pick<Descriptor, 'profile'>): boolean => profile.policy.sandbox !== 'read-only';

/** Runs each check once on the files that its children start from, with no answer, before anything is spent on them. */
export class CheckTrials {
  private readonly trials = new Map<string, Trial>();

  constructor(private readonly workspace: Workspace) {}

  /** Throws if no child's work could make the check pass. Gives nothing if `signal` aborts first. */
  async verdictOn(task: Tried, env: Record<string, string>, signal: AbortSignal): Promise<Verdict | undefined> {
    const key = digestOf([commandOf(task), task.check.shown, task.after]);
    const trial = this.trials.get(key) ?? this.begin(key, task, env);
    trial.waiting++;
    const verdict = await unlessAborted(trial.verdict, signal).finally(() => trial.waiting--);
    if (verdict?.missing?.isOnPath) throw new CheckCannotRun(task.check, verdict.output);
    if (verdict || trial.waiting > 0) return verdict;
    this.trials.delete(key);
    trial.stop.abort();
    return trial.verdict.catch(() => undefined);
  }

  /** For a retry, before which the user may have mended the check. */
  forget(): void {
    this.trials.clear();
  }

  private begin(key: string, task: Tried, env: Record<string, string>): Trial {
    const stop = new AbortController();
    const trial = {
      verdict: this.run(task, env, stop.signal),
      stop,
      waiting: 0,
    };
    this.trials.set(key, trial);
    for (const [oldest, { waiting }] of [...this.trials].slice(0, -MAX_REMEMBERED))
      if (waiting === 0) this.trials.delete(oldest);
    return trial;
  }

  private async run(task: Tried, env: Record<string, string>, signal: AbortSignal): Promise<Verdict> {
    const { worktrees, checks, rules } = this.workspace;
    const { check, isolation, start: base = task.base, profile } = task;
    const { sandbox } = profile.policy;
    const tryIn = async (cwd: string, scratch?: string): Promise<Verdict> => {
      const context = { cwd, sandbox, network: networkOf(profile.policy), env, signal };
      await checks.probe(check, context);
      const { whole, ...verdict } = await checks.run(check, '', context);
      const note = !verdict.passed && mayWrite(task) && (await noteOnHiddenFixtures({ cwd, sandbox, rules }));
      if (note) this.workspace.tell(`The check fails before any work. ${note}`);
      if (scratch) await worktrees.release(scratch, task.cwd);
      return verdict;
    };
    const release = await checks.room(signal);
    return (
      isolation ? worktrees.withScratch(task.run, task.cwd, { base, sandbox, signal }, tryIn) : tryIn(task.cwd)
    ).finally(release);
  }
}

/** The trials of one run that is being submitted. They throw to refuse it. */
export class RunTrials {
  private readonly commands = new Set<string>();
  private firstCheck: string | undefined;
  /** A missing or hidden file speaks only for its own folder and values, so it refuses a run only if that has no other. */
  private missingFile: Error | undefined;

  constructor(
    private readonly trials: CheckTrials,
    private readonly signal: AbortSignal,
    private readonly onSlow: (text: string) => void,
  ) {}

  /** A task that comes after others is tried here without their edits, and again with them when it starts. */
  async add({ after, ...task }: Tried): Promise<void> {
    const command = commandOf(task);
    const check = command + task.check.shown;
    this.firstCheck ??= check;
    if (check !== this.firstCheck) this.missingFile = undefined;
    if (this.commands.has(command) || this.commands.size === MAX_TRIED_UP_FRONT) return;
    this.commands.add(command);

    const slow = setTimeout(
      this.onSlow,
      SLOW_MS,
      `Trying the check before any task starts: ${oneLine(task.check.shown, 100)}`,
    );
    const verdict = await this.trials
      .verdictOn(task, {}, this.signal)
      .catch((error) => Promise.reject(invalid(messageOf(error))))
      .finally(() => clearTimeout(slow));
    const mayBeMade = (mayWrite(task) || after) && isWithin(task.cwd, resolve(task.cwd, verdict?.missing?.name ?? ''));
    const cause = verdict?.hiddenPath ?? (verdict?.missing && !mayBeMade ? verdict.output : undefined);
    if (cause !== undefined && check === this.firstCheck) this.missingFile = new CheckCannotRun(task.check, cause);
  }

  end(): void {
    if (this.missingFile) throw invalid(this.missingFile.message);
  }
}

/** The same for tasks that run one command in one place, whatever their values. A model's files change between its calls. */
const commandOf = ({ run, origin, parentSession, cwd, isolation, base, profile: { policy }, check }: Tried): string =>
  JSON.stringify([run, origin === 'model' && parentSession, cwd, isolation, base, policy, check.script]);
