import { choicesOf, conjunctsOf, type JsonType, type Schema, type Subschema } from './keywords.js';

/** An integer counts as a number. */
export type ValueType = Exclude<JsonType, 'integer'>;

const ALL_TYPES: ValueType[] = ['object', 'array', 'string', 'number', 'boolean', 'null'];
const OBJECT_KEYWORD = /^(properties|required|propertyNames|\w+Properties|dependent(Required|Schemas))$/;

const known = new WeakMap<Schema, ValueType[]>();

export function typeOf(value: unknown): ValueType {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : (typeof value as ValueType);
}

/** The types that a value of this schema may have. A type that is not listed is certain to be refused. */
export function typesOf(root: Schema, schema: Subschema): ValueType[] {
  if (typeof schema === 'boolean') return schema ? ALL_TYPES : [];
  const found = known.get(schema);
  if (found) return found;
  // For a schema that refers to itself.
  known.set(schema, ALL_TYPES);
  const limits = [
    schema.type && [schema.type].flat().map((type) => (type === 'integer' ? 'number' : type)),
    schema.enum?.map(typeOf),
    'const' in schema ? [typeOf(schema.const)] : undefined,
    ...conjunctsOf(root, schema).map((each) => typesOf(root, each)),
    ...choicesOf(schema).map((choice) => choice.flatMap((each) => typesOf(root, each))),
  ];
  const types = ALL_TYPES.filter((type) => limits.every((limit) => limit?.includes(type) ?? true));
  known.set(schema, types);
  return types;
}

/** Whether it allows an object and says something of one. `{"name": "string"}` allows anything, and is a mistake. */
export function describesObject(root: Schema): boolean {
  const types = typesOf(root, root);
  if (types.length < ALL_TYPES.length) return types.includes('object');
  const parts = new Set<Subschema | undefined>([root]);
  for (const part of parts) {
    if (typeof part !== 'object') continue;
    if ([part.type].flat().includes('object') || Object.keys(part).some((key) => OBJECT_KEYWORD.test(key))) return true;
    for (const next of [...conjunctsOf(root, part), ...choicesOf(part).flat(), part.then, part.else]) parts.add(next);
  }
  return false;
}
