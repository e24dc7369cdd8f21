/** A run of lines that one side changed. */
export interface Hunk {
  removed: string;
  added: string;
}

/** A file's text before either side changed it, on the side in question, on the other side, and after the two were joined. */
export interface Versions {
  base: string;
  side: string;
  other: string;
  result: string;
}

type Counts = (word: string) => number;

/** Text has one byte a character here, so any byte past ASCII is part of a word. */
const wordsIn = (text: string): string[] => text.match(/[\w\x80-\xff]+|\S/g) ?? [];

function countsIn(text: string): Counts {
  const counts = new Map<string, number>();
  for (const word of wordsIn(text)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return (word) => counts.get(word) ?? 0;
}

/**
 * Whether any of a side's hunks has left no trace in the result. It goes by words and not by lines, since an honest
 * resolution often joins both sides' changes in one line. `elsewhere` is the text that the change may have been moved to,
 * before and after the mender's work.
 */
export function losesAHunk(hunks: Hunk[], versions: Versions, elsewhere = { before: '', after: '' }): boolean {
  const [base, side, other, result, wasElsewhere, isElsewhere] = [
    countsIn(versions.base),
    countsIn(versions.side),
    countsIn(versions.other),
    countsIn(versions.result),
    countsIn(elsewhere.before),
    countsIn(elsewhere.after),
  ];
  const moved: Counts = (word) => Math.max(0, isElsewhere(word) - wasElsewhere(word));
  return hunks.some(({ removed, added }) => {
    const [before, after] = [countsIn(removed), countsIn(added)];
    const gained = wordsIn(added).filter((word) => after(word) > before(word));
    const dropped = wordsIn(removed).filter((word) => before(word) > after(word));
    // Only the order or the spacing has changed.
    if (gained.length + dropped.length === 0)
      return versions.result === versions.other && versions.other !== versions.side;

    const own = gained.filter((word) => base(word) === 0 && other(word) === 0);
    if (own.length > 0) return !own.some((word) => result(word) + moved(word) >= side(word));
    const isKept =
      gained.length > 0
        ? gained.some((word) => result(word) > other(word)) || gained.every((word) => result(word) >= side(word))
        : dropped.some((word) => result(word) < other(word)) || dropped.every((word) => result(word) <= side(word));
    return !isKept;
  });
}
