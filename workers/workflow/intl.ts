// The engine has no `Intl`, so this thread's own does the work. It is handed plain values, and gives plain values back.
import { INTL_METHODS, type IntlCall } from '../../src/contract/script.js';

type Methods = Record<string, (...values: unknown[]) => unknown>;

const ALLOWED = new Map<string, string[]>([
  ...Object.entries(INTL_METHODS).map(([kind, own]): [string, string[]] => [kind, [...own, 'resolvedOptions']]),
  ['Date', ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']],
  ['String', ['toLocaleLowerCase', 'toLocaleUpperCase']],
]);
/** A segment takes a hundred times the memory of its text, outside the script's limit. */
const MAX_CHARS = 2 ** 20;

/** A sort asks for the same collator many times over. */
let last: { key: string; object: Methods } | undefined;

export function callIntl(json: string): string {
  if (json.length > MAX_CHARS) throw new RangeError(`Intl takes up to ${MAX_CHARS} characters here.`);
  const [kind, method, givenLocales, givenOptions, given] = JSON.parse(json) as IntlCall;
  if (!ALLOWED.get(kind)?.includes(method)) throw new TypeError(`${kind}.${method} is not available.`);
  const [locales, options] = [givenLocales ?? undefined, givenOptions ?? undefined];
  const values = given.map(revived);
  if (kind === 'Date' || kind === 'String') {
    const object = (kind === 'Date' ? new Date(Number(values[0])) : String(values[0])) as unknown as Methods;
    return JSON.stringify(object[method]?.(locales, options));
  }
  const key = JSON.stringify([kind, locales, options]);
  if (last?.key !== key) last = { key, object: Reflect.construct(Reflect.get(Intl, kind), [locales, options]) };
  const result = last.object[method]?.(...values);
  const segments = method === 'segment' && Array.from(result as Intl.Segments, ({ input, ...segment }) => segment);
  return JSON.stringify(segments || (result ?? null));
}

function revived(value: unknown): unknown {
  const { number } = (value ?? {}) as { number?: string };
  return number === undefined ? value : /^-?\d+$/.test(number) ? BigInt(number) : Number(number);
}
