// A message that begins with `@` names the child that it is for.
import type { Row } from './row.js';

const MAX_OFFERS = 8;

const namesOf = ({ summary }: Row): string[] => [summary.label.toLowerCase(), summary.id];

export const isNamed = (row: Row, name: string): boolean => namesOf(row).includes(name.toLowerCase());

/** The children to offer for the start of a name, with any whose name it is first. */
export function offersFor(rows: Row[], query: string): Row[] {
  const part = query.toLowerCase();
  const found = rows.filter(({ id, summary }) => id === part || summary.label.toLowerCase().includes(part));
  return [...new Set([...found.filter((row) => isNamed(row, query)), ...found])].slice(0, MAX_OFFERS);
}

/** Reads `@bob hello`. A label may have spaces, so the longest name wins. One that two children share names neither. */
export function mentionIn(rows: Row[], text: string): { row: Row; message: string } | undefined {
  const lengthOfName = (row: Row): number =>
    namesOf(row).find(
      (name) => text.slice(1, name.length + 1).toLowerCase() === name && /\s/.test(text[name.length + 1] ?? ''),
    )?.length ?? 0;
  const [best, next] = rows.filter(lengthOfName).sort((a, b) => lengthOfName(b) - lengthOfName(a));
  if (!best || (next && lengthOfName(next) === lengthOfName(best))) return undefined;
  return { row: best, message: text.slice(lengthOfName(best) + 2) };
}
