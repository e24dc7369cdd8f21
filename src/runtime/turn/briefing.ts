import type { ChildStatus } from '../child/status.js';
import { hasWorkingTools } from '../plan/instructions.js';
import type { Trees } from '../tree/trees.js';

/**
 * What a child is told of its setting. Its siblings are told the same, so that it stays cached. A fork with no check of
 * its own is told what its parent was, so that it begins as its parent did.
 */
export function briefingOf(status: ChildStatus, folder: string, trees: Pick<Trees, 'peek'>): string {
  const { descriptor, createdAt, checkBriefing } = status;
  const { parentSession, seedLength, check, isolation, profile } = descriptor;
  if (parentSession && seedLength > 0 && !check) {
    const parent = trees.peek(parentSession);
    return briefingOf(parent, parent.descriptor.cwd, trees);
  }
  const others = isolation
    ? 'Others may work beside you, each in a copy of it, so change only what your task needs.'
    : 'Others may work in it beside you, so leave alone what is not your task.';
  const place = hasWorkingTools(profile.policy) ? ` Your folder is ${folder}. ${others}` : '';
  const ofCheck = checkBriefing?.isShared ? `\n\n${checkBriefing.text}` : '';
  return `Today is ${localDate(new Date(createdAt))}.${place}${ofCheck}`;
}

const localDate = (at: Date): string =>
  new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
