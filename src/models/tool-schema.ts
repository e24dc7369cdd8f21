import { unescape as unescapeUri } from 'node:querystring';
import type { Json, JsonSchema } from '../contract/message.js';
import { fieldsOf, isObject, type JsonObject } from './history.js';

/** OpenAI or Anthropic refuses each of these at a schema's root. */
const CONDITIONS = ['allOf', 'anyOf', 'oneOf', 'not', 'enum', 'const', 'if', 'then', 'else'];
const SCHEMA_MAPS = ['properties', 'patternProperties', '$defs', 'definitions'];
const SCHEMA_LISTS = ['allOf', 'anyOf', 'oneOf', 'prefixItems'];
const TYPES: Json[] = ['object', 'array', 'string', 'number', 'integer', 'boolean'];

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const mapValues = (object: Json | undefined, change: (value: Json) => Json): JsonObject =>
  Object.fromEntries(Object.entries(fieldsOf(object)).map(([key, value]) => [key, change(value)]));

/** The schema in the shape that vendors take: an object with properties. Arguments are checked against the original. */
export function sendableSchema(schema: JsonSchema): JsonSchema {
  const root = schema as JsonObject;
  const { $schema, ...flat } = flattener(root)(root);
  // llama.cpp takes `properties` to forbid all others.
  const open = !flat.properties && { properties: {}, additionalProperties: flat.additionalProperties ?? true };
  return repaired({ ...flat, type: 'object', ...open });
}

/** Whether flattening loses something that the model should know. */
export function hasRootConditions(schema: JsonSchema): boolean {
  const root = schema as JsonObject;
  return [root, targetOf(root.$ref, root)].some((node) => CONDITIONS.some((keyword) => keyword in node));
}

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

function targetOf(ref: Json | undefined, root: JsonObject): JsonObject {
  if (typeof ref !== 'string' || !ref.startsWith('#/')) return {};
  let target: unknown = root;
  for (const step of ref.split('/').slice(1)) {
    const key = unescapeUri(step).replaceAll('~1', '/').replaceAll('~0', '~');
    target = (target as JsonObject | null | undefined)?.[key];
  }
  return fieldsOf(target);
}

/** Merges a node with what it refers to and combines. Each node is merged once, which also ends a cycle. */
function flattener(root: JsonObject): (node: Json) => JsonObject {
  const merged = new Map<Json, JsonObject>();
  return function flatten(node: Json | undefined): JsonObject {
    if (!isObject(node)) return {};
    const known = merged.get(node);
    if (known) return known;
    merged.set(node, {});
    const own = Object.entries(node).filter(([keyword]) => keyword !== '$ref' && !CONDITIONS.includes(keyword));
    const { $id, id, ...target } = node.$ref ? flatten(targetOf(node.$ref, root)) : ({} as JsonObject);
    const choices = [node.anyOf, node.oneOf].map((branches) => eitherOf(listOf(branches).map(flatten)));
    const parts = [...listOf(node.allOf).map(flatten), ...choices];
    const flat = { ...target, ...Object.fromEntries(own), ...allOf([node, target, ...parts]) };
    merged.set(node, flat);
    return flat;
  };
}

/** A valid value fits every part, so of two schemas for one property the fuller one will do. */
function allOf(parts: JsonObject[]): JsonObject {
  const required = new Set(parts.flatMap((part) => listOf(part.required)));
  const fullest = (options: Json[]): Json =>
    options.reduce((a, b) => (JSON.stringify(b).length > JSON.stringify(a).length ? b : a));
  return { ...joinProperties(parts, fullest), ...(required.size > 0 && { required: [...required] }) };
}

function eitherOf(branches: JsonObject[]): JsonObject {
  const objects = branches.filter(({ type = 'object' }) => [type].flat().includes('object'));
  const [first = [], ...others] = objects.map((branch) => listOf(branch.required));
  const required = first.filter((name) => others.every((names) => names.includes(name)));
  return { ...joinProperties(objects, (anyOf) => (anyOf.length > 1 ? { anyOf } : (anyOf[0] as Json))), required };
}

function joinProperties(parts: JsonObject[], join: (options: Json[]) => Json): JsonObject {
  if (!parts.some(({ properties }) => properties)) return {};
  const options = new Map<string, Map<string, Json>>();
  for (const [name, schema] of parts.flatMap(({ properties }) => Object.entries(fieldsOf(properties)))) {
    options.set(name, (options.get(name) ?? new Map()).set(JSON.stringify(schema), schema));
  }
  return { properties: Object.fromEntries([...options].map(([name, each]) => [name, join([...each.values()])])) };
}

/** Supplies what servers insist on, and puts older drafts' forms as Anthropic wants them, in draft 2020-12. */
function repaired(node: Json): JsonObject {
  // Ollama and llama.cpp refuse `true` and `false` as schemas.
  const schema: JsonObject = node === false ? { not: {} } : { ...fieldsOf(node) };
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = schema.additionalItems ?? {};
    delete schema.additionalItems;
  }
  for (const key of SCHEMA_MAPS) if (key in schema) schema[key] = mapValues(schema[key], repaired);
  for (const key of SCHEMA_LISTS) if (key in schema) schema[key] = listOf(schema[key]).map(repaired);
  if (isObject(schema.additionalProperties)) schema.additionalProperties = repaired(schema.additionalProperties);
  if ('items' in schema || [schema.type].flat().includes('array')) schema.items = repaired(schema.items ?? {});
  for (const key of ['required', 'exclusiveMinimum', 'exclusiveMaximum']) {
    if (typeof schema[key] === 'boolean') delete schema[key];
  }
  return schema;
}
