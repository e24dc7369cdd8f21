import type { Check } from '../../contract/check.js';
import type { Descriptor } from '../../contract/child.js';
import type { Findings } from '../../contract/fix.js';
import { networkOf } from '../../contract/network.js';
import { digestOf } from '../../util/files/digest.js';
import { lastWords } from '../../util/text.js';
import { CheckCannotRun, type Verdict } from '../../workspace/checks/runner.js';
import type { Problem } from '../../workspace/problems/problem.js';
import { byFile, hasOnlyWarnings, problemsThatCount } from '../../workspace/problems/report.js';
import type { Workspace } from '../../workspace/workspace.js';

export interface Look {
  findings: Findings;
  problems: Problem[];
  /** Why the command could not do its work at all, if that is why it failed. */
  cannotRun?: CheckCannotRun;
}

/** A launcher that lacks its tool fails with a status of its own, and not the shell's 127. */
const NOT_INSTALLED =
  /^\S*python[\d.]*: No module named |^error: no such command|^npm (error|ERR!) (Missing script|npx canceled|could not determine executable|code E(NOTFOUND|AI_AGAIN|404|403|CONNREFUSED|NETUNREACH))|This is not the tsc command/m;

/** Runs the command on a commit, as a merge runs a check: under the tasks' policy, in a new worktree with empty caches. */
export async function lookAt(
  { worktrees, checks }: Workspace,
  { run, cwd, profile: { policy }, check }: Pick<Descriptor, 'run' | 'cwd' | 'profile'> & { check: Check },
  commit: string,
  signal: AbortSignal,
): Promise<Look> {
  const { sandbox } = policy;
  const lookIn = async (folder: string, scratch: string): Promise<Look> => {
    const context = { cwd: folder, sandbox, network: networkOf(policy), env: {}, signal };
    await checks.probe(check, context);
    const verdict = await checks.run(check, '', context);
    const report = await worktrees.reportIn(scratch, verdict.passed ? '' : (verdict.whole ?? verdict.output));
    const countsWarnings = report.problems.length > 0 && hasOnlyWarnings(report);
    const named = verdict.isCutOff ? [] : problemsThatCount(report, countsWarnings);
    const problems = verdict.passed || named.length > 0 ? named : [unnamed(verdict)];
    const counts = [...byFile(problems)].map(([file, { length }]): [string, number] => [file, length]);
    const digest = digestOf(problems.map(({ file, lines }) => (file && file + lines[0]).replace(/\d+/g, '')).sort());
    const isMissing = !verdict.passed && named.length === 0 && isNotInstalled(verdict, check);
    return {
      findings: { commit, counts, countsWarnings, isPartial: report.isPartial, digest },
      problems,
      cannotRun: isMissing || verdict.isCutOff ? new CheckCannotRun(check, verdict.output) : undefined,
    };
  };
  const release = await checks.room(signal);
  return worktrees.withScratch(run, cwd, { base: commit, sandbox, isCold: true, signal }, lookIn).finally(release);
}

const isNotInstalled = ({ missing, output }: Verdict, { script }: Check): boolean =>
  missing ? missing.isOnPath || script.includes(missing.name) : NOT_INSTALLED.test(output);

const unnamed = ({ output }: Verdict): Problem => ({
  file: '',
  lines: [lastWords(output, 300) || 'It fails, and prints nothing.', output],
});
