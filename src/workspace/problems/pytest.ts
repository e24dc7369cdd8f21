import { fileNamed } from './files.js';
import type { Placed, Reader } from './problem.js';

const BANNER = /^=+ (.*?) =+$/;
const TEST_TITLE = /^_+ (?!_ ).* _+$/;
const OUTCOME = /^(FAILED|ERROR) (.+?)(?:::| - |$)/;

/** Each `FAILED path::test` of the short summary is one problem of its test's file, wherever the exception was raised. */
export const pytest: Reader = (lines, files) => {
  const problems: Placed[] = [];
  let reports: Record<string, string[][]> = {};
  let [section, start]: [string?, number?] = [];
  let summary: (Placed & { outcome: string })[] = [];
  const end = (at: number): void => {
    // The summary lists them in the order of their reports.
    for (const [outcome, title] of Object.entries({ FAILED: 'FAILURES', ERROR: 'ERRORS' })) {
      const listed = summary.filter((each) => each.outcome === outcome);
      if (listed.length === reports[title]?.length)
        for (const [n, problem] of listed.entries()) problem.lines = problem.lines.concat(reports[title][n] ?? []);
    }
    for (const { outcome, ...problem } of summary) if (problem.file) problems.push(problem);
    if (summary.length > 0) lines.fill(undefined, start, at);
    [reports, section, start, summary] = [{}, undefined, undefined, []];
  };
  for (const [at, line = ''] of lines.entries()) {
    const banner = BANNER.exec(line)?.[1];
    const isInSummary = section === 'short test summary info';
    const [, outcome, path = ''] = (isInSummary && OUTCOME.exec(line)) || [];
    if (outcome) summary.push({ at, outcome, file: fileNamed(path, files) ?? '', lines: [line] });
    else if (isInSummary && /^(=+ )?\d+ (failed|passed|errors?)\b.* in [\d.]+s/.test(line)) end(at);
    else if (banner) [section, start] = [banner, start ?? at];
    else if (section && TEST_TITLE.test(line)) reports[section] = withOneMore(reports[section]);
    else if (section) reports[section]?.at(-1)?.push(line);
  }
  end(lines.length);
  return problems;
};

function withOneMore(reports: string[][] = []): string[][] {
  reports.push([]);
  return reports;
}
