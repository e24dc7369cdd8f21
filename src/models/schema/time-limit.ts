import { type Context, createContext, Script } from 'node:vm';
import type { JsonSchema } from '../../contract/message.js';

const TIME_LIMIT_MS = 1000;
/** Without these, a check takes time in proportion to the value and the schema. */
const MAY_RUN_AWAY = /"(pattern|patternProperties|format|uniqueItems|\$\w*[rR]ef)"/;

const risks = new WeakMap<JsonSchema, boolean>();
let context: Context | undefined;

/**
 * Reads or applies a schema in the supervisor, and throws if it takes too long. A model or an MCP server can write the schema, and
 * its patterns or references could otherwise hold up every child for ever.
 */
export function withTimeLimit<T>(schema: JsonSchema, check: () => T): T {
  const isRisky = risks.get(schema) ?? MAY_RUN_AWAY.test(JSON.stringify(schema));
  risks.set(schema, isRisky);
  if (!isRisky) return check();
  context ??= createContext();
  context.check = check;
  try {
    return new Script('check()').runInContext(context, { timeout: TIME_LIMIT_MS });
  } finally {
    context.check = undefined;
  }
}
