/** A shell command that decides whether work is accepted. */
export interface Check {
  /** For people and models: the command, with its values written in. */
  shown: string;
  /** What the shell runs. It reads each value from a variable of `env`, so that no value is ever parsed as code. */
  script: string;
  env: Record<string, string>;
  /** In milliseconds. */
  timeout: number;
}

/** How a child's answers are checked. */
export interface CheckPlan extends Check {
  rounds: number;
  /** Globs. One that begins with `!` frees files. */
  protect: string[];
  /**
   * Of a task of `fix`. The command then need not pass: this file's problems must be gone, and there must be no more in
   * all than at this commit. `also` must pass as any check does.
   */
  fixes?: { file: string; count: number; commit: string; also?: Check };
}

/** What says what a check does, by path from the child's folder. Of the `packages`, only their `scripts` do. */
export interface DefiningFiles {
  files: string[];
  packages: string[];
  /** Globs for the names of the files, in any folder, that hold its test runner's settings. */
  settings?: string[];
}

/** A folder with protected files in it, and the file that lists them. */
export interface ProtectedFolder {
  folder: string;
  note: string;
}

/** A file tool wrote a file. The hashes are of the file around that write, where they are known. */
export interface FileWrite {
  path: string;
  before?: string;
  after?: string;
}

export interface CheckResult {
  passed: boolean;
  /** How many times it ran, in the last attempt. */
  rounds: number;
  /** Of the last time. Long output keeps its start and its end. */
  output: string;
}

export const CHECK_DEFAULTS = { rounds: 3, timeout: 10 * 60_000 };

/** The part of a plan that must exit with 0. */
export const strictCheckOf = (plan: CheckPlan): Check | undefined => (plan.fixes ? plan.fixes.also : plan);

/** One run of a child's check, and whose work it judged. `turn` and `attempt` count from 1. */
export interface CheckRound extends CheckResult {
  turn: number;
  attempt: number;
  provider: string;
  model?: string;
}
