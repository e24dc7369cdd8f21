import { isObject } from './objects.js';

/** The keys that lead to a value, such as `['vendor', 'name']`. */
export type Field = string[];

/** So that a large schema whose parts refer to each other does not become millions of columns. */
const MAX_DEPTH = 4;

export const valueAt = (whole: unknown, field: Field): unknown =>
  field.reduce((value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined), whole);

/** The innermost fields of an object. A list is one value. */
export function fieldsIn(value: unknown): Field[] {
  const fields: Field[] = [];
  // It is called for every row, and `flatMap` is several times slower.
  if (isObject(value))
    for (const key of Object.keys(value)) for (const field of under(key, fieldsIn(value[key]))) fields.push(field);
  return fields;
}

/** The same for the objects that a JSON Schema describes. */
export function fieldsOfSchema(root: unknown): Field[] {
  /** A schema, with all that it refers to or combines. */
  const partsOf = (schema: unknown, found = new Set<Record<string, unknown>>()): Set<Record<string, unknown>> => {
    if (!isObject(schema) || found.has(schema)) return found;
    found.add(schema);
    const { $ref, allOf, anyOf, oneOf } = schema;
    const target = typeof $ref === 'string' && $ref[0] === '#' && valueAt(root, $ref.split('/').slice(1));
    for (const part of [target, allOf, anyOf, oneOf].flat()) partsOf(part, found);
    return found;
  };

  const fieldsOf = (schema: unknown, above: unknown[], depth: number): Field[] => {
    const parts = [...partsOf(schema)];
    // Columns would have no place for a value of another type, for keys of the model's choice, or for endless nesting.
    const isOneValue = (part: Record<string, unknown>): boolean =>
      above.includes(part) ||
      isObject(part.additionalProperties) ||
      [part.type ?? []].flat().some((type) => type !== 'object' && type !== 'null');
    if (depth === MAX_DEPTH || (depth > 0 && parts.some(isOneValue))) return [];
    const named = parts.flatMap(({ properties }) => Object.entries(isObject(properties) ? properties : {}));
    return distinctFields(
      named.flatMap(([key, inner]) => under(key, fieldsOf(inner, [...above, ...parts], depth + 1))),
    );
  };
  return fieldsOf(root, [], 0);
}

export function distinctFields(fields: Iterable<Field>): Field[] {
  const distinct = new Map<string, Field>();
  for (const field of fields) distinct.set(field.join('\0'), field);
  return [...distinct.values()];
}

const under = (key: string, inner: Field[]): Field[] =>
  inner.length > 0 ? inner.map((field) => [key, ...field]) : [[key]];
