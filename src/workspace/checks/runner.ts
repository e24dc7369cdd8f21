import { stripVTControlCharacters } from 'node:util';
import PQueue from 'p-queue';
import { formatDuration } from '../../contract/budget.js';
import type { Check } from '../../contract/check.js';
import { messageOf } from '../../util/errors.js';
import { realPath } from '../../util/files/paths.js';
import { escapeRegExp, lastWords, oneLine } from '../../util/text.js';
import { Access } from '../sandbox/access.js';
import { movesFolders } from '../sandbox/commands.js';
import { worktreeAround } from '../sandbox/origin.js';
import { editableInstalls, redirectVariables } from '../sandbox/redirect.js';
import { type CallContext, type Ended, runCommand, type Shell } from '../tools/command.js';
import { bounded } from '../tools/output.js';
import { removeStaleBytecodeIn } from '../worktrees/bytecode.js';
import { copiesOfProject, installsBefore } from './installs.js';

export interface Verdict {
  passed: boolean;
  output: string;
  /** If it failed and `output` is cut: all of it. */
  whole?: string;
  /** It was ended before it could exit. */
  isCutOff?: true;
  /** What the shell could not find or execute, if that is why it failed: a program on the PATH, or a file. */
  missing?: { name: string; isOnPath: boolean };
  /** Names a path that it failed on, and that the sandbox hides. */
  hiddenPath?: string;
}

/** No child's work could make this check pass. */
export class CheckCannotRun extends Error {
  constructor({ shown }: Check, cause: string) {
    super(`The check "${oneLine(shown, 200)}" cannot run: ${lastWords(cause, 400)}`);
  }
}

const MAX_WHOLE_OUTPUT = 2 ** 24;

/** As bash, dash and env word it. */
const MISSING = /([^\s:'‘’]+)['’]?: (?:(?:command )?not found|No such file or directory|Permission denied)$/m;
const PROGRAM = /^\s*(?:\w+=[\w./:-]*\s+)*(\w[\w.+-]*)(?=\s+[^\s(]|\s*$)/;

/** Python then does not load what leads an outside environment to the worktree. */
const DROPS_PYTHONPATH = /\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)|\bpython[\d.]* +-[a-zA-Z]*[IE]|\benv +-i\b/;

const OLD_PACKAGES =
  'A lock file has changed, but checks have no network, so they test the packages that you have installed. Name your registry with --network.';

/** Runs checks, no more at once than the machine can carry. */
export class CheckRunner {
  private readonly queue: PQueue;

  constructor(
    private readonly shell: Shell,
    concurrency: number,
  ) {
    this.queue = new PQueue({ concurrency });
  }

  get isFull(): boolean {
    return this.queue.pending >= this.queue.concurrency;
  }

  /** Waits for room to run a check, which is taken until what this gives is called. */
  room(signal: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      this.queue.add(() => new Promise<void>((release) => resolve(release)), { signal }).catch(reject);
    });
  }

  /** Throws if the sandbox, the command's syntax or its program rules the check out. It runs nothing of the check. */
  async probe(check: Check, context: CallContext): Promise<void> {
    this.requireOwnCode(check, context);
    const [copy] = copiesOfProject(check.script, context.cwd, this.shell.env);
    if (copy)
      throw new CheckCannotRun(
        check,
        `${copy} is installed as a copy of your files, which it could test in place of the child's. Install it with pip install -e.`,
      );
    const program = PROGRAM.exec(check.script)?.[1] ?? 'bash';
    const script = `"$BASH" -n -c "$SCRIPT" && { type ${program} >/dev/null 2>&1 || ! echo "${program} was not found on the PATH."; }`;
    const { passed, output } = await this.execute({ ...check, script, env: { SCRIPT: check.script } }, '', context);
    if (!passed) throw new CheckCannotRun(check, output);
  }

  /** Throws if the check would test the user's files in place of the child's. */
  requireOwnCode(check: Check, { cwd, sandbox }: CallContext): void {
    const folder = realPath(cwd);
    const worktree = !movesFolders(sandbox) && DROPS_PYTHONPATH.test(check.script) && worktreeAround(folder);
    const [install] = worktree ? editableInstalls(redirectVariables(this.shell.env, worktree), worktree, folder) : [];
    if (!install) return;
    throw new CheckCannotRun(
      check,
      `it drops PYTHONPATH, so ${install} would make it test your files and not the child's. Keep $PYTHONPATH, or use a venv in the project.`,
    );
  }

  /** `input` is the check's standard input. */
  async run(check: Check, input: string, context: CallContext): Promise<Verdict> {
    const { sandbox, network, cwd } = context;
    if (worktreeAround(realPath(cwd))) removeStaleBytecodeIn(new Access({ cwd, sandbox, rules: this.shell.rules }));
    const installs = installsBefore(check.script, cwd);
    const mayInstall = sandbox === 'full-access' || (typeof network === 'object' && network.hosts.length > 0);
    if (installs.length > 0 && !mayInstall) this.shell.tell?.(OLD_PACKAGES);
    for (const script of mayInstall ? installs : []) {
      const { passed, output } = await this.execute({ ...check, script }, '', context);
      if (!passed) return { passed, output: `${output}\n[The changed packages could not be installed: ${script}]` };
    }
    return this.execute(check, input, context);
  }

  private async execute(check: Check, input: string, context: CallContext): Promise<Verdict> {
    const { script: text, timeout } = check;
    const run = (): Promise<Ended> =>
      runCommand(
        { text, timeout, input, maxOutput: MAX_WHOLE_OUTPUT },
        { ...context, env: { ...context.env, ...check.env } },
        this.shell,
      );
    let ended: Ended;
    try {
      ended = await run();
      if (ended.needsCopies) ended = await run();
    } catch (error) {
      context.signal.throwIfAborted();
      throw new CheckCannotRun(check, messageOf(error));
    }
    context.signal.throwIfAborted();
    const { ending } = ended;
    if (ending.type === 'not-started') throw new CheckCannotRun(check, ending.cause);
    // Some tools write colours whatever NO_COLOR says.
    const whole = stripVTControlCharacters(ended.output);
    const output = bounded(whole);
    if (ending.type === 'exit' && ending.status === 0) return { passed: true, output };
    const failed = {
      passed: false,
      ...(output !== whole && { whole }),
      ...(ended.hiddenPath && { hiddenPath: ended.hiddenPath }),
    };
    if (ending.type === 'exit')
      return { ...failed, output, missing: [126, 127].includes(ending.status) ? missingIn(output, text) : undefined };
    const note =
      ending.type === 'signal' ? `was ended by ${ending.signal}` : `timed out after ${formatDuration(timeout)}`;
    return { ...failed, isCutOff: true, output: `${output}\n[The check ${note}.]`.trimStart() };
  }
}

function missingIn(output: string, script: string): Verdict['missing'] {
  const [said = '', name] = MISSING.exec(output) ?? [];
  // In a script that the check only tests, a command that is not found may be the very bug.
  const caller = new RegExp(`([^\\s/]+\\.\\w+): (?:line )?\\d+: ${escapeRegExp(said)}`).exec(output)?.[1];
  if (name && caller && !script.includes(caller)) return { name, isOnPath: false };
  // `bash test.sh` has "No such file" too, but only env puts the name in quotes.
  return name ? { name, isOnPath: !name.includes('/') && /not found$|['’]:/.test(said) } : undefined;
}
