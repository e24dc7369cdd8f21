const KEY = '"content":';
/** Text that needs no escape in JSON. */
const PLAIN = /^[ !#-[\]-\uffff]*$/;

/**
 * Most events of a stream differ from each other only in their text, and parsing them is half the cost of a call.
 * This holds what surrounds the text of one event, to take the text out of others like it.
 */
export class Envelope {
  private constructor(
    private readonly before: string,
    private readonly after: string,
  ) {}

  /** `data` must be an event that carries `text` and nothing else that adds up. */
  static around(data: string, text: string): Envelope | undefined {
    const [before, rest, ...others] = data.split(KEY);
    const quoted = JSON.stringify(text);
    if (others.length > 0 || !rest?.startsWith(quoted)) return undefined;
    return new Envelope(`${before}${KEY}"`, rest.slice(quoted.length - 1));
  }

  /** The text of an event that is the same in all else. */
  open(data: string): string | undefined {
    const { before, after } = this;
    const end = data.length - after.length;
    if (end < before.length || data.slice(end) !== after || data.slice(0, before.length) !== before) return undefined;
    const text = data.slice(before.length, end);
    return PLAIN.test(text) ? text : undefined;
  }
}
