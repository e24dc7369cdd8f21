import { atAnyDepth, globMatcher } from '../../src/util/files/paths.js';

/** Parentheses are part of a name, as in `app/(shop)`, unless they follow one of `@?+*!`. `{ts}` is `ts`, as in ripgrep. */
export const asWritten = (glob: string): string =>
  glob.replace(/(?<![@?+*!\\])\(([^()]*)\)/g, '\\($1\\)').replace(/(?<=\.)\{(\w+)\}/g, '$1');

/** Brackets stand for one of some characters, but are also part of names such as `app/[order-id]`. */
export const readingsOf = (glob: string): string[] => [...new Set([glob, glob.replace(/(?<!\\)[[\]]/g, '\\$&')])];

/** For grep's `glob`: one or several, with commas or spaces between them. A leading `!` leaves files out. */
export function fileFilter(given: string): (names: string[]) => boolean {
  const pieces = given.split(/[\s,]+(?![^{]*\})/).filter(Boolean);
  const isExcluded = (glob: string): boolean => /^!(?!\()/.test(glob);
  const matcherOf = (globs: string[]): ((name: string) => boolean) => {
    const clean = globs.map((glob) => atAnyDepth(asWritten(glob).replace(/\/$/, '')).replace(/^\.?\//, ''));
    return globMatcher(clean.flatMap(readingsOf).flatMap((glob) => [glob, `${glob}/**`]));
  };
  const wanted = pieces.filter((glob) => !isExcluded(glob));
  // A name may have a space in it.
  const isWanted = wanted.length > 0 ? matcherOf([...wanted, ...(isExcluded(given) ? [] : [given])]) : () => true;
  const isLeftOut = matcherOf(pieces.filter(isExcluded).map((glob) => glob.slice(1)));
  return (names) => names.some(isWanted) && !names.some(isLeftOut);
}
