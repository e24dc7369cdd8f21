// ripgrep only matches. Which files are searched, and what is shown of them, is for the sandbox to decide.
import { execFile } from 'node:child_process';

export interface Search {
  rgPath: string;
  pattern: string;
  ignoreCase: boolean;
  signal: AbortSignal;
}

export interface Match {
  /** From 0. */
  line: number;
  /** Where in its line the match begins, in bytes. */
  offset: number;
}

/** The paths that may hold a match. If any could not be read, that is all of them. */
export async function mayMatch(search: Search, paths: string[]): Promise<Set<string>> {
  const flags = ['--files-with-matches', '--null', '--no-mmap', '--no-ignore', '--'];
  const { stdout, isWhole } = await ripgrep(search, [...flags, ...paths]);
  return new Set(isWhole ? stdout.split('\0') : paths);
}

export async function matchesIn(search: Search, text: string, most: number | undefined): Promise<Match[]> {
  const flags = [
    '--text',
    '--encoding=none',
    '--column',
    '--max-columns=1',
    ...(most ? [`--max-count=${most}`] : []),
    '-',
  ];
  const { stdout, isWhole } = await ripgrep(search, flags, text);
  if (!isWhole) throw new Error('The pattern backtracks too much to be matched; make it simpler.');
  return [...stdout.matchAll(/^(\d+):(?:(\d+):)?/gm)].map(([, line, column = 1]) => ({
    line: Number(line) - 1,
    offset: Number(column) - 1,
  }));
}

function ripgrep(
  { rgPath, pattern, ignoreCase, signal }: Search,
  flags: string[],
  input = '',
): Promise<{ stdout: string; isWhole: boolean }> {
  // `--engine=auto` takes look-around and back-references too. `--no-messages` leaves only a pattern's errors.
  const common = ['--no-config', '--no-messages', '--engine=auto', '--crlf', ignoreCase ? '-i' : '-s', '-e', pattern];
  return new Promise((resolve, reject) => {
    const options = { env: {}, signal, maxBuffer: Number.POSITIVE_INFINITY };
    const running = execFile(rgPath, [...common, ...flags], options, (error, stdout, stderr) => {
      if (stderr) reject(patternError(stderr));
      else if (!error || typeof error.code === 'number') resolve({ stdout, isWhole: error?.code !== 2 });
      else reject(new Error(`The search could not be run (${error.code ?? error.signal}).`));
    });
    // It stops reading at its last match.
    running.stdin?.on('error', () => {}).end(input);
  });
}

function patternError(stderr: string): Error {
  const cause = /^error: (.+)/m.exec(stderr)?.[1] ?? stderr.trim();
  return new Error(`Bad pattern: ${cause}. Put a backslash before any of ( ) [ ] { } . * + ? that is plain text.`);
}
