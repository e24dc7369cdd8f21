import { locationIn } from './files.js';
import type { Placed, Reader } from './problem.js';

const ARROW = /^\s*--> (.*)/;

/** A message, and under it `--> path:line:col` and the code. Clippy and Ruff print the same. */
export const rustc: Reader = (lines, files) => {
  const problems: Placed[] = [];
  for (let at = 0; at < lines.length; at++) {
    const [message, place] = [lines[at], ARROW.exec(lines[at + 1] ?? '')?.[1]];
    if (!message || !place) continue;
    let end = at + 2;
    while (lines[end]) end++;
    const file = locationIn(place, files)?.file;
    const rest = lines.slice(at + 2, end) as string[];
    if (file)
      problems.push({ at, file, lines: [`${place}: ${message}`, ...rest], isWarning: /^warning/.test(message) });
    lines.fill(undefined, at, end);
    at = end;
  }
  return problems;
};
