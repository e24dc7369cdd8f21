// Runs a command as the user would and as a check would, and finds out by experiment why the two differ.

import type { Config } from '../../config/schema.js';
import { CHECK_DEFAULTS } from '../../contract/check.js';
import { type NetworkAccess, networkOf } from '../../contract/network.js';
import type { Sandbox } from '../../contract/policy.js';
import type { Processes } from '../../process/processes.js';
import { messageOf } from '../../util/errors.js';
import { firstFew, lastWords } from '../../util/text.js';
import { fillCheck } from '../../workspace/checks/fill.js';
import { noteOnHiddenFixtures } from '../../workspace/sandbox/hidden-paths.js';
import { type CallContext, runCommand } from '../../workspace/tools/command.js';
import { openWorkspace, type Workspace } from '../../workspace/workspace.js';
import { COPIES_NOTE } from '../../workspace/worktrees/package-copies.js';
import type { Finding } from './finding.js';

interface Attempt {
  passed: boolean;
  output: string;
  seconds: string;
  /** On the secrets in its worktree. */
  hidden?: string;
}

const WORKTREE = 'doctor';
const MAX_NAMED = 12;

export async function checkCommand(command: string, config: Config, processes: Processes): Promise<Finding> {
  const finding = { kind: 'check', name: command } as const;
  const hidden = [...config.hidden, config.state];
  const sandbox = config.sandbox === 'full-access' ? 'full-access' : 'workspace-write';
  const state = await processes.scratch();
  const notes: string[] = [];
  const settings = { ...config, sandbox, state, hidden, mcpServers: {} } as const;
  const workspace = await openWorkspace(settings, processes, (note) => note !== COPIES_NOTE && notes.push(note));
  const trials = new Trials(command, config.cwd, workspace, networkOf(config));
  try {
    const own = await trials.inShell();
    const childs = await trials.inWorktree(sandbox);
    const tell = ({ passed, seconds }: Attempt): string => `${passed ? 'passes' : 'fails'} in ${seconds} s`;
    const about = `your shell: ${tell(own)}; a new worktree under ${sandbox}: ${tell(childs)}`;
    if (childs.passed) {
      const warning = own.passed ? undefined : `It fails only in your own folder: ${lastWords(own.output, 300)}`;
      return { ...finding, status: 'ok', about, warning };
    }
    const output = own.passed
      ? notes.reduce((text, note) => text.replace(`\n[${note}]`, ''), childs.output)
      : own.output;
    const cause = own.passed ? notes.join(' ') || (await trials.explain(sandbox)) : 'It fails for you too.';
    return { ...finding, status: 'broken', about, problem: `${cause} It printed: ${lastWords(output, 300)}` };
  } catch (error) {
    return { ...finding, status: 'broken', about: 'it cannot be run in a worktree', problem: messageOf(error) };
  } finally {
    await workspace.close();
  }
}

class Trials {
  private readonly signal = new AbortController().signal;

  constructor(
    private readonly command: string,
    private readonly cwd: string,
    private readonly workspace: Workspace,
    private readonly network: NetworkAccess,
  ) {}

  /** Without those of the user's variables that are `dropped`. */
  inShell(dropped: string[] = []): Promise<Attempt> {
    const env = Object.fromEntries(
      Object.entries(process.env as Record<string, string>).filter(([name]) => !dropped.includes(name)),
    );
    const { processes, rules } = this.workspace;
    // With no rules for commands, it keeps the user's own caches.
    const shell = { processes, rules: { ...rules, commands: undefined }, env };
    const context = { cwd: this.cwd, sandbox: 'full-access', env: {}, signal: this.signal } as const;
    return timed(async () => {
      const { ending, output } = await runCommand(
        { text: this.command, timeout: CHECK_DEFAULTS.timeout },
        context,
        shell,
      );
      return { passed: ending.type === 'exit' && ending.status === 0, output };
    });
  }

  async inWorktree(sandbox: Sandbox, network: CallContext['network'] = this.network): Promise<Attempt> {
    const { worktrees, checks, rules } = this.workspace;
    const check = fillCheck(this.command, undefined);
    return worktrees.withScratch(WORKTREE, this.cwd, { sandbox, isCold: true }, async (cwd) => {
      const context = { cwd, sandbox, network, env: {}, signal: this.signal };
      checks.requireOwnCode(check, context);
      const hidden = await noteOnHiddenFixtures({ cwd, sandbox, rules });
      return { ...(await timed(() => checks.run(check, '', context))), hidden };
    });
  }

  /** For a command that passes in the user's shell and fails in a worktree. */
  async explain(sandbox: Sandbox): Promise<string> {
    const { passed, hidden } = await this.inWorktree(sandbox);
    if (passed) return 'It passed in a worktree the second time, so it may be flaky.';
    const dropped = Object.keys(process.env).filter((name) => !(name in this.workspace.env));
    if (!(await this.inShell(dropped)).passed) {
      const needed = await this.neededAmong(dropped);
      return `It needs a variable that commands do not get. Add it to toolEnv in the config: ${named(needed)}.`;
    }
    if (sandbox !== 'full-access') {
      if ((await this.inWorktree(sandbox, true)).passed)
        return 'It needs the network. Name the hosts that it reaches with --network.';
      if ((await this.inWorktree('full-access')).passed)
        return `It passes without the sandbox. ${hidden ? `${hidden} Or else it` : 'So it'} uses a file outside the project. Name a folder that it reads with --readable, or one that it writes in cache.`;
    }
    const missing = await this.workspace.worktrees.leftOut(this.cwd);
    return missing.length > 0
      ? `A worktree lacks these ignored files: ${named(missing)}. Name those that it needs in worktree.copy, or make them with worktree.setup.`
      : 'It fails in a worktree without the sandbox too, so it may need a submodule, a secret file or a branch.';
  }

  /** Halves a list of variables for as long as the command fails without one of the halves. */
  private async neededAmong(names: string[]): Promise<string[]> {
    const middle = Math.ceil(names.length / 2);
    for (const half of names.length > 1 ? [names.slice(0, middle), names.slice(middle)] : [])
      if (!(await this.inShell(half)).passed) return this.neededAmong(half);
    return names;
  }
}

async function timed(run: () => Promise<Omit<Attempt, 'seconds'>>): Promise<Attempt> {
  const start = performance.now();
  const { passed, output } = await run();
  return { passed, output, seconds: ((performance.now() - start) / 1000).toFixed(1) };
}

const named = (names: string[]): string => firstFew(names, MAX_NAMED);
