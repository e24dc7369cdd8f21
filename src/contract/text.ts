/** Cuts text to a length without leaving half a surrogate pair. */
export function head(text: string, length: number): string {
  if (text.length <= length) return text;
  const last = text.charCodeAt(length - 1);
  return text.slice(0, last >= 0xd800 && last <= 0xdbff ? length - 1 : length);
}

export function oneLine(text: string, length: number): string {
  const line = head(text, length * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > length ? `${head(line, length - 1)}…` : line;
}

export type Redactor = <T>(value: T) => T;

/** Replaces secrets wherever they occur in the strings of a JSON value. A value with none is returned as it is. */
export function createRedactor(secrets: readonly string[]): Redactor {
  if (secrets.length === 0) return (value) => value;
  const redact = (value: unknown): unknown => {
    if (typeof value === 'string')
      return secrets.reduce((text, secret) => text.replaceAll(secret, '[redacted]'), value);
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
  return redact as Redactor;
}
