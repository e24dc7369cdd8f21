import { invalid } from '../../contract/errors.js';
import { excessOf } from '../../contract/limits.js';
import type { JsonSchema } from '../../contract/message.js';
import { type TypedSchema, toJsonSchema } from '../../contract/tool.js';
import { type Checked, check } from '../../models/schema/check.js';
import { flatten } from '../../models/schema/flatten.js';
import type { Schema } from '../../models/schema/keywords.js';
import { normalize } from '../../models/schema/normalize.js';
import { withTimeLimit } from '../../models/schema/time-limit.js';
import { describesObject } from '../../models/schema/types.js';
import { messageOf } from '../../util/errors.js';

const MAX_SCHEMA_CHARS = 200_000;

const converted = new WeakMap<object, JsonSchema>();

export function outputSchemaOf(schema: JsonSchema | TypedSchema): JsonSchema {
  return orRefuse(() => {
    const json = converted.get(schema) ?? toJsonSchema(schema);
    converted.set(schema, json);
    const excess = excessOf(json);
    if (excess) throw new Error(excess);
    return json;
  });
}

/** The JSON Schema that the model is shown. Throws a `SubagentError` for a schema that cannot be used. */
export function shownSchemaOf(written: JsonSchema): JsonSchema {
  return orRefuse(() => {
    if (JSON.stringify(written).length > MAX_SCHEMA_CHARS)
      throw new Error(`it is longer than ${MAX_SCHEMA_CHARS} characters`);
    const schema = withTimeLimit(written, () => normalize(written));
    if (describesObject(schema)) return withTimeLimit(schema, () => flatten(schema));
    throw new Error('it must describe an object, as with "type": "object"; put anything else in a property of one');
  });
}

/** Never rejects. */
export async function checkOutput(
  schema: JsonSchema,
  typed: TypedSchema | undefined,
  given: unknown,
): Promise<Checked> {
  const excess = excessOf(given);
  if (excess) return { problem: excess };
  try {
    // A provider may give more than JSON, such as an undefined property.
    const value = typed ? given : JSON.parse(JSON.stringify(given));
    const checked = await check(objectSchemaOf(schema), typed, value, withTimeLimit);
    // A string that was parsed may have held any depth.
    const problem = 'value' in checked && excessOf(checked.value);
    return problem ? { problem } : checked;
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** As it was written, a schema may allow more than objects. */
function objectSchemaOf(written: JsonSchema): Schema {
  const schema = normalize(written);
  return schema.type === 'object' ? schema : { ...schema, type: 'object' };
}

function orRefuse<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw invalid(`outputSchema: ${messageOf(error)}.`);
  }
}
