/** One thing that a command found wrong. */
export interface Problem {
  /** From the command's folder. */
  file: string;
  /** As the tool printed it. The first line stands by itself. */
  lines: string[];
  isWarning?: boolean;
}

/** A problem, and the place of its first line in the output. */
export type Placed = Problem & { at: number };

/** Reads one tool's way of printing. It replaces each line that it has understood with `undefined`. */
export type Reader = (lines: (string | undefined)[], files: ProjectFiles) => Placed[];

export interface ProjectFiles {
  /** The files that a printed path may mean, the likeliest first. */
  named(path: string): string[];
  endingIn(ending: string): string[];
}
