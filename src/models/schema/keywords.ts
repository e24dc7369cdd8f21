import { isObject } from '../../util/objects.js';
export type JsonType = 'object' | 'array' | 'string' | 'number' | 'integer' | 'boolean' | 'null';

/** A schema as `normalize` gives it: JSON Schema 2020-12, in which each `$ref` is `#` or `#/$defs/NAME`. */
export interface Schema {
  [keyword: string]: unknown;
  $ref?: string;
  $defs?: Record<string, Subschema>;
  type?: JsonType | JsonType[];
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Subschema>;
  patternProperties?: Record<string, Subschema>;
  additionalProperties?: Subschema;
  prefixItems?: Subschema[];
  items?: Subschema;
  allOf?: Subschema[];
  anyOf?: Subschema[];
  oneOf?: Subschema[];
  if?: Subschema;
  then?: Subschema;
  else?: Subschema;
}

export type Subschema = Schema | boolean;

export const DEFS = '#/$defs/';

export const targetOf = (root: Schema, ref: string): Subschema =>
  ref === '#' ? root : (root.$defs?.[ref.slice(DEFS.length)] ?? true);

export const conjunctsOf = (root: Schema, { $ref, allOf = [] }: Schema): Subschema[] =>
  $ref === undefined ? allOf : [targetOf(root, $ref), ...allOf];

export const choicesOf = ({ anyOf, oneOf }: Schema): Subschema[][] => [anyOf, oneOf].filter((choice) => !!choice);

/** Two values that differ only in the order of their keys count as one. */
export function distinct<T>(values: T[]): T[] {
  const sorted = (_: string, item: unknown): unknown =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  return [...new Map(values.map((value) => [JSON.stringify(value, sorted), value])).values()];
}

export const mapValues = <From, To>(
  record: Record<string, From>,
  change: (value: From, key: string) => To,
): Record<string, To> => Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

const words = (text: string): Set<string> => new Set(text.split(' '));

export const HOLDS_ONE = words(
  'additionalProperties unevaluatedProperties propertyNames items unevaluatedItems contains not if then else',
);
export const HOLDS_LIST = words('allOf anyOf oneOf prefixItems');
export const HOLDS_NAMED = words('properties patternProperties dependentSchemas');
/** What these hold is a value, however much it looks like a schema. */
export const HOLDS_DATA = words('const default enum examples');

const TYPES = words('object array string number integer boolean null');
const NUMBERS = words('minimum maximum exclusiveMinimum exclusiveMaximum multipleOf');
const COUNTS = words('minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties');

const isNames = (value: unknown): boolean => Array.isArray(value) && value.every((name) => typeof name === 'string');

/** What a keyword's value should be, if it is not. */
export function expectedOf(keyword: string, value: unknown): string | undefined {
  const unless = (isRight: boolean, expected: string): string | undefined => (isRight ? undefined : expected);
  if (HOLDS_LIST.has(keyword)) return unless(Array.isArray(value) && value.length > 0, 'a list of schemas');
  if (HOLDS_NAMED.has(keyword)) return unless(isObject(value), 'an object of schemas');
  if (NUMBERS.has(keyword)) return unless(typeof value === 'number', 'a number');
  if (COUNTS.has(keyword)) return unless(Number.isInteger(value) && Number(value) >= 0, 'a whole number from 0');
  switch (keyword) {
    case 'type':
      return unless(
        [value].flat().every((type) => TYPES.has(type as string)),
        `one of ${[...TYPES].join(', ')}`,
      );
    case 'required':
      return unless(isNames(value), 'a list of names');
    case 'dependentRequired':
      return unless(isObject(value) && Object.values(value).every(isNames), 'an object of lists of names');
    case 'enum':
      return unless(Array.isArray(value), 'a list');
    case 'uniqueItems':
      return unless(typeof value === 'boolean', 'true or false');
    case '$ref':
    case 'pattern':
    case 'format':
      return unless(typeof value === 'string', 'a string');
    default:
      return undefined;
  }
}

/** Once each reference is resolved, these have done their work. */
const LOCATES = /^(\$(schema|id|anchor|async|defs|vocabulary|(dynamic|recursive)(Ref|Anchor))|id|definitions)$/;
/** These check nothing, but a vendor refuses one of the wrong type. */
const ANNOTATIONS = new Map([
  ['title', 'string'],
  ['description', 'string'],
  ['deprecated', 'boolean'],
  ['readOnly', 'boolean'],
  ['writeOnly', 'boolean'],
]);

/** Whether a keyword belongs in a normalized schema. An unknown one does, unless its references would dangle. */
export function isKept(keyword: string, value: unknown): boolean {
  if (LOCATES.test(keyword)) return false;
  if (ANNOTATIONS.has(keyword)) return typeof value === ANNOTATIONS.get(keyword);
  if (keyword === 'examples') return Array.isArray(value);
  const isKnown = [HOLDS_ONE, HOLDS_LIST, HOLDS_NAMED, HOLDS_DATA].some((keywords) => keywords.has(keyword));
  return isKnown || typeof value !== 'object' || !JSON.stringify(value).includes('"$ref":"');
}
