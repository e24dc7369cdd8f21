import { head } from '../../util/text.js';
import { eslint } from './eslint.js';
import { goTest } from './go-test.js';
import { locatedLines } from './located-lines.js';
import type { Problem, ProjectFiles, Reader } from './problem.js';
import { pytest } from './pytest.js';
import { rustc } from './rustc.js';
import { stackTraces } from './stack-traces.js';

/** What a command that failed has printed. */
export interface Report {
  /** In the order of the output. */
  problems: Problem[];
  /** The tool could not parse, compile or load some file, and so may have left much unchecked. */
  isPartial: boolean;
}

/** Each takes the lines that it knows, so the most general come last. */
const READERS: Reader[] = [pytest, goTest, rustc, eslint, stackTraces, locatedLines];
const MAX_LINE = 2000;

/** tsc's syntax errors, and the words of Go, Cargo, pytest and mypy. */
const STOPPED_EARLY =
  /error TS1(00[2359]|010|109|11[012]|12[68]|13[14-8]|14[46]|16[01]|185|43[45]):|\[(build|setup) failed\]$|^error: could not compile|Interrupted: \d+ errors? during collection|errors prevented further checking/m;

/** Finds the problems in any mix of tools' output. Only the project's own files have any. */
export function readReport(output: string, files: ProjectFiles): Report {
  const lines = output.split(/\r\n?|\n/).map((line): string | undefined => head(line, MAX_LINE).trimEnd());
  const found = READERS.flatMap((read) => read(lines, files)).sort((a, b) => a.at - b.at);
  // A tool that builds several targets prints a problem for each.
  const distinct = new Map(
    found.map(({ at, ...problem }) => [`${problem.file}\0${problem.lines.join('\n')}`, problem]),
  );
  return { problems: [...distinct.values()], isPartial: STOPPED_EARLY.test(output) };
}

/** Warnings fail a command only if it says so, which shows when it fails with nothing else. */
export const hasOnlyWarnings = ({ problems }: Report): boolean => problems.every(({ isWarning }) => isWarning);

export const problemsThatCount = ({ problems }: Report, withWarnings: boolean): Problem[] =>
  problems.filter(({ isWarning }) => withWarnings || !isWarning);

export function byFile(problems: Problem[]): Map<string, Problem[]> {
  const groups = new Map<string, Problem[]>();
  for (const problem of problems)
    (groups.get(problem.file) ?? groups.set(problem.file, []).get(problem.file))?.push(problem);
  return groups;
}

const MAX_SHOWN_LINES = 60;
const MAX_SHOWN_CHARS = 30_000;

/** For a model. Where all would be too long, each has only its first line. */
export function textOfProblems(problems: Problem[]): string {
  const shortened = ({ lines }: Problem): string[] =>
    lines.length > MAX_SHOWN_LINES ? [...lines.slice(0, 20), '[…]', ...lines.slice(20 - MAX_SHOWN_LINES)] : lines;
  const whole = problems.flatMap(shortened).join('\n');
  if (whole.length <= MAX_SHOWN_CHARS) return whole;
  const brief = problems.map(({ lines }) => lines[0]).join('\n');
  return `${head(brief, MAX_SHOWN_CHARS)}\n[Run the command for the rest.]`;
}
