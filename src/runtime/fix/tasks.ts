import { problemsText } from '../../contract/fix.js';
import type { FixTask } from '../../contract/fix-task.js';
import type { Task } from '../../contract/request.js';
import { globMatcher } from '../../util/files/paths.js';
import { oneLine } from '../../util/text.js';
import { fillCheck } from '../../workspace/checks/fill.js';
import { RUNNER_SETTINGS } from '../../workspace/checks/runner-settings.js';
import type { Problem } from '../../workspace/problems/problem.js';
import { byFile, textOfProblems } from '../../workspace/problems/report.js';
import { TOOL_SETTINGS } from '../../workspace/problems/suppressions.js';
import type { ChildSpec } from '../plan/planner.js';
import type { Look } from './look.js';

/** What siblings share comes first, so that it is cached. */
const INSTRUCTIONS =
  'Fix the problems below at their cause, with as small a change as will do. Never silence one: add no suppression ' +
  'comment, no cast that only hides it and no looser setting, and do not skip, weaken or delete a test. If you cannot ' +
  'fix one, say why. In your answer, say briefly what was wrong and what you changed; that goes into the commit.';

/** The tasks of one pass, one for each file, and how to plan each so that it is judged by its own problems. */
export function passOf(
  { command, task: { prompt, check, ...fields } }: { command: string; task: FixTask },
  { findings: { commit }, problems }: Look,
  plan: (task: Task) => ChildSpec,
): { tasks: Task[]; plan(task: Task): ChildSpec } {
  const fixed = new Map<Task, { file: string; count: number }>();
  for (const [file, own] of byFile(problems)) {
    const what = file
      ? `\`${command}\` reports ${problemsText(own.length)} in ${file}:\n${textOfProblems(own)}`
      : `\`${command}\` fails. It printed:\n${own[0]?.lines[1] || '[No output.]'}`;
    const task = {
      ...fields,
      label: file || oneLine(command, 60),
      prompt: [INSTRUCTIONS, prompt, what].filter(Boolean).join('\n\n'),
      base: commit,
      check: command,
      protect: [...settingsBesides(file, own), ...[fields.protect ?? []].flat()],
    };
    fixed.set(task, { file, count: own.length });
  }
  const also = check === undefined ? undefined : (timeout: number) => fillCheck(check, undefined, timeout);
  return {
    tasks: [...fixed.keys()],
    plan(task) {
      const spec = plan(task);
      const [planned, own] = [spec.descriptor.check, fixed.get(task)];
      if (planned && own) planned.fixes = { ...own, commit, also: also?.(planned.timeout) };
      return spec;
    },
  };
}

/** A tool's settings are protected, unless the problem is in them. */
function settingsBesides(file: string, [problem]: Problem[]): string[] {
  const names = (file || problem?.lines[1] || '').match(file ? /[^/]+$/ : /[\w.-]*\w/g) ?? [];
  const isNamed = (matches: (name: string) => boolean): boolean => names.some((name) => matches(name));
  const freed = RUNNER_SETTINGS.filter((glob) => isNamed(globMatcher([glob]))).map((glob) => `!${glob}`);
  return [...TOOL_SETTINGS.filter((glob) => !isNamed(globMatcher([glob]))), ...freed];
}
