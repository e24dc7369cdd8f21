import { type CheckPlan, type DefiningFiles, strictCheckOf } from '../../contract/check.js';
import type { CheckBriefing } from '../../contract/log.js';
import { hasValues } from '../../workspace/checks/fill.js';
import type { Verdict } from '../../workspace/checks/runner.js';
import { bounded } from '../../workspace/tools/output.js';
import { WHEN_A_FIX_PASSES } from './fixing.js';

const MAX_SHOWN_FAILURE = 4000;

interface Briefed {
  check: CheckPlan;
  mayWrite: boolean;
  defining: DefiningFiles | undefined;
  trial: Verdict | undefined;
}

/** What a child is told of its check before it begins. */
export function briefingOn({ check, mayWrite, defining, trial }: Briefed): CheckBriefing {
  // A check of the answer alone may get the right answer from the task's row, so its values are not shown.
  const strict = strictCheckOf(check);
  const command = mayWrite ? strict?.shown : strict?.script;
  const patterns = [
    ...check.protect.map((glob) => glob.replace(/^(!?)\*\*\//, '$1')),
    ...(defining?.files ?? []),
    ...(defining?.packages ?? []).map((path) => `the "scripts" of ${path}`),
    ...(defining?.settings?.length ? ["the test runner's settings"] : []),
  ];
  const text = [
    check.fixes &&
      `When you have answered, this command is run in your folder. ${check.fixes.file ? WHEN_A_FIX_PASSES : 'It must exit with 0.'}\n$ ${check.shown}`,
    command &&
      `When you have answered, this check is run in your folder, with your answer on its standard input. It must exit with 0:\n$ ${command}`,
    mayWrite && patterns.length > 0 && `These are protected, so do not change them: ${patterns.join(', ')}.`,
    trial?.passed === false &&
      `It failed before you began, when it was given no answer. It printed:\n${bounded(trial.output, MAX_SHOWN_FAILURE) || '[No output.]'}`,
  ];
  return { text: text.filter(Boolean).join('\n\n'), isShared: !mayWrite || !hasValues(check) };
}
