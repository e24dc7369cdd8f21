/** A checker that finds one problem in each line of a `.txt` file that has the word `bad`. */
export const LINT = { 'lint.sh': '! grep -Hn bad -- *.txt' };

/** The file whose problems a task of `fix` was given. */
export const fileIn = (prompt: string): string => / problems? in (\S+):/.exec(prompt)?.[1] ?? '';
