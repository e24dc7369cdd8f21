import { locationIn } from './files.js';
import type { Placed, Reader } from './problem.js';

/** As tsc sums up with --pretty. */
const SUMMING_UP = /^(Found \d+ errors? in |\s+\d+ {2}\S.*:\d+$)/;
const LEVEL = /^[\d:,\]\s-]*(note|warning|info)\b/i;

/** Any line with `path:line` or `path(line,col)` in it, and the indented lines under it. */
export const locatedLines: Reader = (lines, files) => {
  const problems: Placed[] = [];
  let open: Placed | undefined;
  for (const [at, line] of lines.entries()) {
    const found = line && !SUMMING_UP.test(line) ? locationIn(line, files) : undefined;
    const level = found && LEVEL.exec(found.rest)?.[1]?.toLowerCase();
    const isUnder = open && depthOf(line ?? '') > depthOf(open.lines[0] as string);
    if (line && (level === 'note' || (isUnder && !found) || (!found && /panicked at/.test(open?.lines[0] ?? ''))))
      open?.lines.push(line);
    else if (line && found) {
      open = { at, file: found.file, lines: [line], isWarning: Boolean(level) || /^\W*warning\b/i.test(line) };
      problems.push(open);
    } else open = undefined;
  }
  return problems;
};

const depthOf = (line: string): number => line.search(/\S|$/);
