import { CHECK_DEFAULTS, type CheckPlan } from '../../contract/check.js';
import type { ChildMode, Descriptor } from '../../contract/child.js';
import { invalid, unauthorized } from '../../contract/errors.js';
import { needsApproval, type Policy, permits } from '../../contract/policy.js';
import type { ParsedTask } from '../../contract/request.js';
import { fillCheck } from '../../workspace/checks/fill.js';
import { protectedGlobs } from '../../workspace/checks/patterns.js';

const NEED_A_CHECK = ['protect', 'escalate'] as const;

export function planCheck(task: ParsedTask, cwd: string): CheckPlan | undefined {
  if (task.check === undefined) {
    const idle = NEED_A_CHECK.find((field) => task[field]?.length);
    if (idle) throw invalid(`${idle} applies only to a task with a check.`);
    return undefined;
  }
  const { check, input, checkTimeout, rounds = CHECK_DEFAULTS.rounds, protect = [] } = task;
  return { ...fillCheck(check, input, checkTimeout), rounds, protect: protectedGlobs(protect, cwd) };
}

/** A check is a command, so a model that may run none may ask for none. */
export function requireCommands(policy: Policy): void {
  if (!permits(policy.toolFilter, 'bash')) throw unauthorized('check: it is a command, and you may not run commands.');
  if (needsApproval(policy, { name: 'bash' }))
    throw unauthorized('check: it is a command, and the user must allow each of yours. Run it yourself, with bash.');
}

export function planBestOf({ bestOf: count = 1, judge }: ParsedTask, mode: ChildMode): Descriptor['bestOf'] {
  if (judge !== undefined && count < 2) throw invalid('judge applies only to a task with a bestOf of 2 or more.');
  if (count < 2) return undefined;
  if (mode === 'continuable') throw invalid('A task with bestOf has one answer, so it cannot be continuable.');
  return { count, judge };
}
