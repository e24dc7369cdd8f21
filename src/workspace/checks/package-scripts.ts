// Of a `package.json`, only the `scripts` define a check. A child may still add a dependency.
import { isDeepStrictEqual } from 'node:util';
import { load } from '../../util/files/paths.js';

const CONFLICT_MARKERS = /^[<=>|]{7}.*$/gm;

const jsonc = (): typeof import('jsonc-parser') => load('jsonc-parser');

/** It reads past mistakes and markers, since a mender starts from a file that conflicts. */
export const packageIn = (text: string): { scripts?: Record<string, unknown>; jest?: unknown; mocha?: unknown } =>
  jsonc().parse(text.replace(CONFLICT_MARKERS, '').trim()) ?? {};

export const scriptsIn = (text: string): Record<string, unknown> => ({ ...packageIn(text).scripts });

const haveSameScripts = (a: string, b: string): boolean => isDeepStrictEqual(scriptsIn(a), scriptsIn(b));

/** `text` with the scripts of `original`, or `original` itself if nothing else differs or can be kept. */
export function withScriptsOf(original: string, text: string): string {
  const { modify, applyEdits } = jsonc();
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length };
  try {
    const mended = applyEdits(text, modify(text, ['scripts'], packageIn(original).scripts, { formattingOptions }));
    const hasOtherChanges = !isDeepStrictEqual(JSON.parse(mended), JSON.parse(JSON.stringify(packageIn(original))));
    return text && hasOtherChanges && haveSameScripts(mended, original) ? mended : original;
  } catch {
    return original;
  }
}
