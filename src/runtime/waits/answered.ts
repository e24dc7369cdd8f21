import type { Slots } from '../../scheduler/slots.js';
import { answeredChildren, answerTo, hasAskers } from '../../store/questions.js';
import type { Child } from '../child/child.js';
import type { RunParts } from '../run/runs.js';
import { feed } from '../tree/feed.js';
import type { Awaited } from './waits.js';

/** Lets each child go on that has the answers to all of its questions, no faster than slots come free. */
export function awaitedAnswers({ store, trees, lifecycle, slots }: RunParts & { slots: Slots }): Awaited {
  function wake(child: Child): void {
    const { waitsFor } = child.status;
    const asked = waitsFor && 'questions' in waitsFor ? waitsFor.questions : [];
    const answers = asked.flatMap((id) => answerTo(store.read, id) ?? []);
    if (answers.length === 0 || answers.length < asked.length) return;
    child.record({ type: 'waited', answers });
    lifecycle.activate(child);
  }

  return {
    isAwaitedIn: (run) => hasAskers(store.read, run.id),
    look: (run, signal) =>
      feed(run, {
        items: answeredChildren(store.read, run.id),
        start: (id) => trees.with(id, wake),
        limits: [{ hasRoom: () => slots.hasRoom(run), changes: slots.changes }],
        signal,
      }),
  };
}
