import { locationIn } from './files.js';
import type { Placed, Reader } from './problem.js';

const OF_PYTHON = /^\s+File ".*", line \d+/;
const FRAME = /^\s+(?:at |❯ ).*:\d+|^\s+File ".*", line \d+/;
/** Code, or a function's name, between two frames. */
const WITHIN = /^\s+\S/;
const LINES_BEFORE = 12;

/**
 * A stack trace is one problem, of the outermost file in it. That is the test or the script, which stays the same when an
 * edit only moves the failure.
 */
export const stackTraces: Reader = (lines, files) => {
  const problems: Placed[] = [];
  for (let at = 0; at < lines.length; at++) {
    if (!FRAME.test(lines[at] ?? '')) continue;
    let end = at + 1;
    for (let next = end; WITHIN.test(lines[next] ?? '') && next < end + 6; next++)
      if (FRAME.test(lines[next] as string)) end = next + 1;
    const isPython = OF_PYTHON.test(lines[at] as string);
    const frames = (lines.slice(at, end) as string[]).filter((line) => FRAME.test(line));
    const [frame, file] =
      (isPython ? frames : frames.reverse())
        .map((line) => [line, locationIn(line, files)?.file])
        .find(([, file]) => file) ?? [];
    // Python's message follows its trace, and others' come before theirs.
    while (isPython && WITHIN.test(lines[end] ?? '')) end++;
    if (isPython && lines[end]) end++;
    let start = at;
    while (!isPython && start > at - LINES_BEFORE && lines[start - 1] !== undefined) start--;
    const shown = lines.slice(start, end) as string[];
    const message = isPython ? shown.at(-1) : shown.findLast((line) => /\w*(Error|Exception)\b|panicked/.test(line));
    if (file) problems.push({ at, file, lines: [`${file}: ${(message ?? frame)?.trim()}`, ...shown] });
    // Node and Rust name the place once more above the trace.
    const above = shown.findLastIndex((line) => /^\S+:\d+$|panicked at/.test(line));
    lines.fill(undefined, file && above >= 0 ? start + above : at, end);
    at = end - 1;
  }
  return problems;
};
