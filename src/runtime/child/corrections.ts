// How a person's corrections reach a child's model. They are kept with the run, so a child in the store needs no write.
import type { ChildEvent } from '../../contract/log.js';
import { type InputBlock, textBlocks, textOf } from '../../contract/message.js';
import type { Child } from './child.js';

const HEADING = 'The user has added this since the task was given. Where they differ, follow this:';

/** Oldest first. A best-of task or a workflow calls no model, so what it is told is for its children. */
export function correctionsFor(child: Child): string[] {
  const { told } = child.run.record;
  if (!told) return [];
  const addressees = [undefined, child.id];
  for (let above = child.parent; above && !above.kind.callsModel; above = above.parent) addressees.push(above.id);
  return Object.values(told).flatMap((each) => (addressees.includes(each.child) ? each.text : []));
}

/** The event that gives its model the corrections which it has not had, if there are any. */
export function newCorrections(child: Child): Extract<ChildEvent, { type: 'told' }> | undefined {
  const all = correctionsFor(child);
  const unheard = all.slice(child.status.told.count);
  if (unheard.length === 0 || !child.kind.callsModel) return undefined;
  return { type: 'told', content: textBlocks(['', HEADING, ...unheard].join('\n\n')), count: all.length };
}

/** Gives what the model was told, if anything. */
export function deliverCorrections(child: Child, isInTask = false): InputBlock[] | undefined {
  const event = newCorrections(child);
  if (event) child.record(isInTask ? { ...event, isInTask } : event);
  return event?.content;
}

/** See `Turn.onCorrection`. A correction counts as heard only once `send` has succeeded. */
export async function relayCorrections(
  child: Child,
  send: (text: () => string) => Promise<unknown>,
  over: AbortSignal,
): Promise<void> {
  for (;;) {
    await child.until(() => newCorrections(child) !== undefined, over);
    let sent: ReturnType<typeof newCorrections>;
    const text = (): string => {
      sent = newCorrections(child);
      return textOf(sent?.content ?? []).trim();
    };
    const isTaken =
      !over.aborted &&
      (await send(text).then(
        () => true,
        () => false,
      ));
    if (!isTaken || !sent || over.aborted) return;
    child.record(sent);
  }
}
