import { fileNamed } from './files.js';
import type { Placed, Reader } from './problem.js';

const ENTRY = /^\s+(\d+:\d+)\s+(error|warning)\s+(.*)/;

/** A path on a line of its own, and under it `line:col  error  message`. */
export const eslint: Reader = (lines, files) => {
  const problems: Placed[] = [];
  let [heading, file]: (string | undefined)[] = [];
  for (const [at, line = ''] of lines.entries()) {
    const [, place, level, message = ''] = ENTRY.exec(line) ?? [];
    if (place && heading !== undefined) [heading, file] = [undefined, fileNamed(heading, files)];
    if (place && file) {
      const text = `${file}:${place}: ${level}: ${message.replace(/\s{2,}/g, '  ')}`;
      problems.push({ at, file, lines: [text], isWarning: level === 'warning' });
      lines[at] = undefined;
    } else if (!place && /\S/.test(line)) {
      // A message may have several lines.
      const goesOn = file && lines[at - 1] === undefined;
      if (goesOn) problems.at(-1)?.lines.push(line);
      if (goesOn) lines[at] = undefined;
      else [heading, file] = [line.trim(), undefined];
    }
  }
  return problems;
};
