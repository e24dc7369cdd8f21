import { setImmediate as nextTick } from 'node:timers/promises';
import type { TurnEvent } from '../../contract/events.js';
import type { LoggedEvent } from '../../contract/log.js';
import { callsOf, textOf } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import { questionOf } from '../../store/questions.js';
import type { Store } from '../../store/store.js';
import { Changes } from '../../util/deferred.js';
import type { Events } from '../events.js';
import type { Child } from './child.js';

interface Sources {
  store: Store;
  events: Events;
  trees: { get(id: string): Child | undefined };
  draining: AbortSignal;
}

/** One child's first turn: what its log has so far, then what happens, and then its result. Nothing is kept until it is asked for. */
export async function* turnEvents(
  { store, events, trees, draining }: Sources,
  id: string,
  result: Promise<SubagentResult>,
): AsyncGenerator<TurnEvent, void> {
  // What was about to be announced is announced first, so nothing comes both from the log and from a listener.
  await nextTick();
  const child = trees.get(id);
  const [logged, streamed] = [child?.status.seq, child?.streamed];
  const queue: TurnEvent[] = streamed ? [{ type: 'step' }, { type: 'text', text: streamed }] : [];
  const asked = new Set<string>();
  const changes = new Changes();
  const add = (event: TurnEvent): void => {
    queue.push(event);
    changes.notify();
  };
  const listeners = [
    events.on(
      'subagent/progress',
      ({ id: from, parentId, run, provider, label, depth, phase, agent, model, vendor, ...progress }) =>
        from === id && add(progress),
    ),
    events.on('subagent/question', ({ id: from, question }) => from === id && add({ type: 'question', question })),
  ];
  void result.then((result) => add({ type: 'end', result }));
  try {
    await store.flushed();
    const log = draining.aborted ? [] : store.read.history(id, 0, logged);
    const end = log.findIndex(({ type }) => type === 'result');
    queue.unshift(...(end < 0 ? log : log.slice(0, end)).flatMap((event) => eventsIn(event, store)));
    for (;;) {
      if (queue.length === 0) await changes.next();
      for (const event of queue.splice(0)) {
        // A question is announced once it is stored, which may be after it was read from the log.
        if (event.type === 'question' && asked.size === asked.add(event.question.id).size) continue;
        yield event;
        if (event.type === 'end') return;
      }
    }
  } finally {
    for (const forget of listeners) forget();
  }
}

function eventsIn(event: LoggedEvent, store: Store): TurnEvent[] {
  switch (event.type) {
    case 'state':
      return event.state === 'running' || event.state === 'waiting' ? [{ type: 'state', state: event.state }] : [];
    case 'reply': {
      const text = textOf(event.content);
      return [
        { type: 'step' },
        ...(text ? [{ type: 'text' as const, text }] : []),
        ...(event.usage ? [{ type: 'usage' as const, usage: event.usage }] : []),
        ...callsOf(event.content).map(({ type, id, name, arguments: args }) => ({
          type,
          callId: id,
          name,
          arguments: args,
        })),
      ];
    }
    case 'usage':
      return [{ type: 'usage', usage: event.usage }];
    case 'tool-result': {
      const { callId, name, content, isError = false } = event.result;
      return [{ type: 'tool-result', callId, name, content, isError }];
    }
    case 'awaits': {
      const questions = 'questions' in event.wait ? event.wait.questions : [];
      return questions
        .flatMap((id) => questionOf(store.read, id) ?? [])
        .map((question) => ({ type: 'question', question }));
    }
    default:
      return [];
  }
}
