import { head } from '../../src/util/text.js';
import { linesOf } from '../../src/workspace/tools/lines.js';

const MAX_SHOWN_LINES = 30;
const MAX_SHOWN_CHARS = 3000;

const wordsOf = (line: string): string[] => line.match(/[\p{L}\p{N}_]+|\S/gu) ?? [];

/** For an edit that missed: the run of lines that shares the most words with what the model looked for. */
export function nearestText(text: string, wanted: string): string {
  const lines = [...linesOf(text)];
  const length = wanted.trim().split('\n').length;
  const words = new Set(wordsOf(wanted));
  // A word that is not wanted counts against a line a little, so that a long line does not win by its length.
  const scores = lines.map((line) =>
    [...new Set(wordsOf(line))].reduce((sum, word) => sum + (words.has(word) ? word.length : -0.1), 0),
  );
  let [best, bestStart, sum] = [0, 0, 0];
  for (const [index, score] of scores.entries()) {
    sum += score - (scores[index - length] ?? 0);
    if (sum > best) [best, bestStart] = [sum, Math.max(0, index + 1 - length)];
  }
  if (best < 2) return 'Read the file again, and copy the text exactly, without line numbers.';
  const shown = lines.slice(bestStart, bestStart + Math.min(length, MAX_SHOWN_LINES)).join('\n');
  return `The nearest text begins on line ${bestStart + 1}. Copy it exactly:\n${head(shown, MAX_SHOWN_CHARS)}`;
}
