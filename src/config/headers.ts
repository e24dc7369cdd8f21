import * as z from 'zod';
import { invalid } from '../contract/errors.js';
import { fillVariables } from './variables.js';

const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const VALUE = /^[\t\x20-\x7e\xa0-\xff]*$/;
/** These describe the connection or the body's framing, which the HTTP client works out for itself. */
const RESERVED = /^(host|connection|keep-alive|upgrade|expect|content-length|transfer-encoding)$/i;
const BAD_VALUE = 'one line of Latin-1 text, which is all that HTTP carries';

/** No refusal quotes a value, or a name that may have one in it. */
export const headersSchema = z
  .record(z.string(), z.string('Expected text; put the value in quotes'))
  .superRefine((headers, context) => {
    const names = Object.keys(headers).map((name) => name.toLowerCase());
    for (const [index, [name, value]] of Object.entries(headers).entries()) {
      const refuse = (message: string, path = [name]): void => context.addIssue({ code: 'custom', message, path });
      if (!NAME.test(name)) refuse(`Header ${index + 1} needs a name such as X-Title, with no space or colon`, []);
      else if (RESERVED.test(name)) refuse('Offshoot sets this header itself');
      else if (names.indexOf(name.toLowerCase()) < index) refuse('This header is given twice');
      else if (!VALUE.test(value.trim())) refuse(`Expected ${BAD_VALUE}`);
    }
  });

export function filledHeaders(headers: Record<string, string> | undefined): Record<string, string> | undefined {
  const entries = Object.entries(headers ?? {}).map(([name, written]) => {
    const owner = `The model's header ${name}`;
    const value = fillVariables(written, owner).trim();
    if (!VALUE.test(value)) throw invalid(`${owner} needs its variable to hold ${BAD_VALUE}.`);
    return [name, value];
  });
  return headers && Object.fromEntries(entries);
}
