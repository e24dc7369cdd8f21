/** Cuts text to a length without leaving half a surrogate pair. */
export function head(text: string, length: number): string {
  if (text.length <= length) return text;
  const last = text.charCodeAt(length - 1);
  return text.slice(0, last >= 0xd800 && last <= 0xdbff ? length - 1 : length);
}

/** Longer than a usual key, and the most that `excerpt` adds at either end. */
export const MAX_WORD = 256;
const IN_WORD = /[\w+/=.~-]/;

/** A slice that grows to take in the words at its ends, since half a key would get past the redactor. */
export function excerpt(text: string, from: number, to = text.length): string {
  const edge = (start: number, step: 1 | -1): number => {
    for (let at = start; Math.abs(at - start) < MAX_WORD; at += step) {
      if (!IN_WORD.test(text[at - 1] ?? '') || !IN_WORD.test(text[at] ?? '')) return at;
    }
    return start;
  };
  return text.slice(edge(from, -1), edge(to, 1));
}

export function oneLine(text: string, length: number): string {
  const line = head(text, length * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > length ? `${head(line, length - 1)}…` : line;
}

export const firstFew = (names: readonly string[], most: number): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ', …' : '');

/** About the last `length` characters, on one line. A failure's cause is usually there. */
export function lastWords(text: string, length: number): string {
  const end = excerpt(text, Math.max(0, text.length - length));
  return (end.length < text.length ? '…' : '') + end.replace(/\s+/g, ' ').trim();
}

export interface Redactor {
  <T>(value: T): T;
  /** How much of a text that is still arriving can be redacted now, whatever follows it. */
  settled(text: string): number;
  /** A text that was cut off, without the start of a secret that it may end in. */
  cutOff(text: string): string;
}

export const REDACTED = '[redacted]';
/** A shorter start of a secret gives nothing away, and may well be an ordinary word. */
const MIN_REVEALING_CHARS = 8;

/** Replaces secrets wherever they occur in the strings of a JSON value. A value with none is returned as it is. */
export function createRedactor(secrets: readonly string[]): Redactor {
  const redact = (value: unknown): unknown => {
    if (typeof value === 'string') return secrets.reduce((text, secret) => text.replaceAll(secret, REDACTED), value);
    if (typeof value !== 'object' || value === null) return value;
    let copy: Record<string, unknown> | undefined;
    for (const [key, item] of Object.entries(value)) {
      const clean = redact(item);
      if (clean === item) continue;
      copy ??= Object.assign(Array.isArray(value) ? [] : {}, value) as Record<string, unknown>;
      copy[key] = clean;
    }
    return copy ?? value;
  };
  const settled = (text: string): number => beforeSecrets(text, secrets);
  const cutOff = (text: string): string => {
    const clean = redact(text) as string;
    const end = settled(clean);
    return clean.length - end < MIN_REVEALING_CHARS ? clean : clean.slice(0, end) + REDACTED;
  };
  return Object.assign(secrets.length > 0 ? redact : (value: unknown) => value, { settled, cutOff }) as Redactor;
}

/** The last place at which a text can be split without splitting a secret, or what may turn out to be one. */
function beforeSecrets(text: string, secrets: readonly string[]): number {
  let end = text.length;
  const longest = Math.max(0, ...secrets.map(({ length }) => length));
  for (let at = end - 1; at >= 0 && at > end - longest; at--) {
    for (const secret of secrets) {
      const mayBegin = text[at] === secret[0] && at + secret.length > end;
      if (mayBegin && secret.startsWith(text.slice(at, at + secret.length))) end = at;
    }
  }
  return end;
}

export const shellQuoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export const shellWord = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : shellQuoted(word));

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
