import { awaitedText } from '../../../../contract/question-text.js';
import { MAX_QUESTIONS, type RunDetails } from '../../api.js';
import type { Row } from './row.js';

const MAX_NAMED = 3;

/** What a child waits for, other than a slot or its own children. */
export function waitOf(
  row: Row,
  rows: ReadonlyMap<string, Row>,
  { answer, questions, state }: Pick<RunDetails, 'answer' | 'questions' | 'state'>,
): string | undefined {
  const { waitsFor, startedAt } = row.summary;
  if (!row.isOpen) return undefined;
  const mayAsk = questions.length === MAX_QUESTIONS || questions.some(({ children }) => children.includes(row.id));
  if (waitsFor && waitsFor !== 'batch' && !mayAsk && state === 'suspended') return 'Answered, and waits for Resume';
  if (waitsFor) return `Waits for ${awaitedText(waitsFor)}`;
  if (row.id === answer && !row.isWorkflow && startedAt === null) return 'Waits for all the other tasks';
  const open = row.after.flatMap((id) => rows.get(id) ?? []).filter(({ isOpen }) => isOpen);
  const names = open.slice(0, MAX_NAMED).map(({ summary }) => summary.label);
  const more = open.length > MAX_NAMED ? ` and ${open.length - MAX_NAMED} more` : '';
  return open.length > 0 ? `Waits for ${names.join(', ')}${more}` : undefined;
}
