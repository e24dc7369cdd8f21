import { awaitedText } from '../../../../contract/question-text.js';
import type { Row } from './row.js';

const MAX_NAMED = 3;

/** What a child waits for, other than a slot or its own children. `answer` is the child that gives its run's answer. */
export function waitOf(
  row: Row,
  rows: ReadonlyMap<string, Row>,
  answer: string | null | undefined,
): string | undefined {
  const { waitsFor, startedAt } = row.summary;
  if (!row.isOpen) return undefined;
  if (waitsFor) return `Waits for ${awaitedText(waitsFor)}`;
  if (row.id === answer && !row.isWorkflow && startedAt === null) return 'Waits for all the other tasks';
  const open = row.after.flatMap((id) => rows.get(id) ?? []).filter(({ isOpen }) => isOpen);
  const names = open.slice(0, MAX_NAMED).map(({ summary }) => summary.label);
  const more = open.length > MAX_NAMED ? ` and ${open.length - MAX_NAMED} more` : '';
  return open.length > 0 ? `Waits for ${names.join(', ')}${more}` : undefined;
}
