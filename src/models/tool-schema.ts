import type { Json, JsonSchema } from '../contract/message.js';
import { attempt } from '../util/errors.js';
import { fieldsOf, isObject, type JsonObject } from './history.js';
import { flatten } from './schema/flatten.js';
import { HOLDS_LIST, HOLDS_NAMED, mapValues, type Schema, type Subschema } from './schema/keywords.js';
import { normalize } from './schema/normalize.js';

const TYPES: Json[] = ['object', 'array', 'string', 'number', 'integer', 'boolean'];

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/**
 * The schema in the shape that vendors take: an object with properties. Nothing if it cannot be read, as with a remote
 * reference. Arguments are checked against the original.
 */
export function sendableSchema(schema: JsonSchema): JsonSchema | undefined {
  return attempt(() => repaired(withProperties(flatten(normalize(schema)))));
}

/** llama.cpp takes `properties` to forbid all others. */
export const withProperties = (root: JsonSchema): Schema => ({
  ...root,
  type: 'object',
  ...(!isObject(root.properties) && {
    properties: {},
    additionalProperties: (root as Schema).additionalProperties ?? true,
  }),
});

/** Only names, types and descriptions, which every server takes. */
export function outline(schema: JsonSchema): JsonObject {
  const { type, description, properties, required, items } = schema as JsonObject;
  const inner = (value: Json | undefined): JsonObject => outline(fieldsOf(value));
  const isKnown = (name: Json): boolean => typeof name === 'string' && Object.hasOwn(fieldsOf(properties), name);
  return {
    ...(type && TYPES.includes(type) ? { type } : {}),
    ...(typeof description === 'string' && { description }),
    ...(type === 'array' && { items: inner(items) }),
    ...(type === 'object' &&
      isObject(properties) && { properties: mapValues(properties, inner), required: listOf(required).filter(isKnown) }),
  };
}

/** Ollama and llama.cpp refuse `true` and `false` as schemas, and OpenAI refuses an array with no `items`. */
function repaired(node: Subschema): Schema {
  if (typeof node === 'boolean') return node ? {} : { not: {} };
  const withItems = [node.type].flat().includes('array') ? { ...node, items: node.items ?? {} } : node;
  return mapValues(withItems, (value, keyword) => {
    if (HOLDS_LIST.has(keyword)) return (value as Subschema[]).map(repaired);
    if (HOLDS_NAMED.has(keyword) || keyword === '$defs') return mapValues(value as Record<string, Subschema>, repaired);
    const holdsOne = keyword === 'items' || (keyword === 'additionalProperties' && isObject(value));
    return holdsOne ? repaired(value as Subschema) : value;
  });
}
