// How the check of a task of `fix` is judged. Others' problems are still there, so its command need not pass.
import { type Findings, problemsText, totalOf } from '../../contract/fix.js';
import type { Verdict } from '../../workspace/checks/runner.js';
import { byFile, problemsThatCount, type Report, textOfProblems } from '../../workspace/problems/report.js';
import type { Child } from '../child/child.js';

export const WHEN_A_FIX_PASSES =
  "It must report no problem in your task's file, and no more problems in all than before. Other files' problems are for others to fix.";

/** What the command found where the child began. A revision may begin at a later commit than its task did. */
export function findingsBefore({ run, status }: Child, commit: string): Findings | undefined {
  const { passes = [], latest } = run.record.fix ?? {};
  const all = latest ? [...passes, latest] : [];
  return all.findLast((each) => each.commit === status.base) ?? all.find((each) => each.commit === commit);
}

/** For a command that has failed. */
export function verdictOnFix(file: string, before: Findings | undefined, failed: Verdict, report: Report): Verdict {
  const refuse = (output: string): Verdict => ({ ...failed, output, whole: failed.whole ?? failed.output });
  // With no problem to be seen, it may have crashed before it came to this file.
  if (!file || !before || failed.isCutOff || report.problems.length === 0) return failed;
  if (report.isPartial && !before.isPartial)
    return refuse(`[It now stops before it has checked everything.]\n${failed.output}`);

  const problems = problemsThatCount(report, before.countsWarnings);
  const groups = byFile(problems);
  const own = groups.get(file);
  if (own) return refuse(`${file} still has ${problemsText(own.length)}:\n${textOfProblems(own)}`);
  const total = totalOf(before);
  // What a syntax error hid is no fault of whoever mends that.
  if (problems.length <= total || (before.isPartial && !report.isPartial))
    return { passed: true, output: `${file} has no problems now. Other files have ${problems.length}.` };
  const counts = new Map(before.counts);
  const grown = [...groups].flatMap(([other, found]) => (found.length > (counts.get(other) ?? 0) ? found : []));
  return refuse(
    `There are now ${problems.length} problems in all, and there were ${total}. These files have more than they had:\n${textOfProblems(grown)}`,
  );
}
