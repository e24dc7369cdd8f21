import { describeBatch } from '../../../contract/batch.js';
import type { LongWait, Question } from '../../../contract/question.js';
import { argumentsText, awaitedText } from '../../../contract/question-text.js';
import type { RunStatus } from '../../../contract/run-status.js';
import type { StoreView } from '../../../runtime/read/view.js';
import { counted, indent, oneLine, terminalSafe } from './text.js';

/** As in "3 wait for approval", and then a line for each batch. */
export const awaitingTexts = ({ awaiting = {}, batches = [] }: Pick<RunStatus, 'awaiting' | 'batches'>): string[] => [
  ...Object.entries(awaiting).map(
    ([what, count]) => `${count} ${count === 1 ? 'waits' : 'wait'} for ${awaitedText(what as LongWait['for'])}`,
  ),
  ...batches.map((batch) => describeBatch(batch, Date.now())),
];

export const waitsForPerson = ({ awaiting = {} }: Pick<RunStatus, 'awaiting'>): boolean =>
  Boolean(awaiting.answer ?? awaiting.approval);

export function askerOf({ children }: Question, store: StoreView['stored']): string {
  const [first = '', ...others] = children;
  const name = JSON.stringify(oneLine(store.child(first)?.label ?? first, 60));
  return others.length > 0 ? `${name} and ${counted(others.length, 'other')}` : name;
}

export function questionText(question: Question, store: StoreView['stored']): string {
  const asker = askerOf(question, store);
  return 'text' in question
    ? `${asker} ${question.children.length > 1 ? 'ask' : 'asks'}:\n${indent(terminalSafe(question.text))}`
    : `${asker} wants to call ${oneLine(question.tool)}:\n${indent(argumentsText(question.arguments))}`;
}

/** What follows `offshoot` in the command that settles it. */
export const answerWords = (question: Question): string =>
  `answer ${question.id} ${'text' in question ? 'TEXT' : '--allow|--deny [--always]'}`;
