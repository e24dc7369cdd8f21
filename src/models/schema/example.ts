import type { JsonSchema } from '../../contract/message.js';
import { isObject } from '../../util/objects.js';
import { conjunctsOf, type Schema, type Subschema } from './keywords.js';
import { normalize } from './normalize.js';
import { matches } from './validate.js';

/** Enough for a loop over a list to show that it fans out. */
const USUAL_ITEMS = 2;
/** Below this depth only what is required is made, so that a schema which refers to itself ends. */
const OPTIONAL_DEPTH = 5;
const MAX_DEPTH = 30;
const MAX_VALUES = 10_000;

const FORMATS: Record<string, string> = {
  date: '2000-01-01',
  time: '12:00:00Z',
  'date-time': '2000-01-01T12:00:00Z',
  duration: 'P1D',
  email: 'someone@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/',
  url: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
};

/** The keywords that shape an example, with the types that a normalised schema gives them. */
type Shape = Schema &
  Partial<
    Record<`${'min' | 'max'}${'imum' | 'Length' | 'Items'}` | `exclusiveM${'in' | 'ax'}imum` | 'multipleOf', number>
  > & {
    examples?: unknown[];
  };

/** A value that fits a schema. A string's `pattern` is met only if the schema has an example or a default for it. */
export function exampleOf(written: JsonSchema): unknown {
  const root = normalize(written);
  let values = 0;

  /** `place` is its index in the nearest list, so that items differ. */
  function make(subschema: Subschema | undefined, name: string, place: number, depth: number): unknown {
    if (depth > MAX_DEPTH || ++values > MAX_VALUES) return null;
    const schema = merged(root, subschema, depth);
    const fits = (value: unknown): boolean => value !== undefined && matches(root, subschema ?? true, value);
    if ('const' in schema) return schema.const;
    if (Array.isArray(schema.enum)) return schema.enum[place % schema.enum.length];
    const { anyOf, oneOf, ...rest } = schema;
    const choices = (anyOf ?? oneOf)?.map((choice) => make({ allOf: [rest, choice] }, name, place, depth + 1));
    if (choices) return choices.find((each) => each !== null && fits(each)) ?? (fits(null) ? null : choices[0]);

    const types = [schema.type ?? (schema.properties ? 'object' : schema.items ? 'array' : 'string')].flat();
    switch (types.find((type) => type !== 'null')) {
      case 'object': {
        const { properties = {}, required = [] } = schema;
        const keys = new Set([...(depth < OPTIONAL_DEPTH ? Object.keys(properties) : []), ...required]);
        const part = (key: string): unknown =>
          make(properties[key] ?? schema.additionalProperties, key, place, depth + 1);
        return Object.fromEntries([...keys].map((key) => [key, part(key)]));
      }
      case 'array': {
        const { prefixItems = [], items, minItems = 0, maxItems = MAX_VALUES } = schema;
        const usual = prefixItems.length || (depth < OPTIONAL_DEPTH && items !== false ? USUAL_ITEMS : 0);
        const length = Math.min(Math.max(usual, minItems), maxItems, MAX_VALUES);
        return Array.from({ length }, (_, index) => make(prefixItems[index] ?? items, name, index, depth + 1));
      }
      case 'integer':
        return numberIn(schema, place, schema.multipleOf ?? 1);
      case 'number':
        return numberIn(schema, place, schema.multipleOf);
      case 'boolean':
        return true;
      case 'string': {
        const { minLength = 0, maxLength, examples = [], format } = schema;
        const text = `${name} ${place + 1}`.padEnd(Math.min(minLength, MAX_VALUES), 'x').slice(0, maxLength);
        return [FORMATS[String(format)], text, ...examples, schema.default].find(fits) ?? text;
      }
      default:
        return null;
    }
  }
  return make(root, 'value', 0, 0);
}

function merged(root: Schema, subschema: Subschema | undefined, depth: number): Shape {
  if (!isObject(subschema) || depth > MAX_DEPTH) return {};
  const { $ref, allOf, ...own } = subschema;
  const parts: Schema[] = [...conjunctsOf(root, subschema).map((each) => merged(root, each, depth + 1)), own];
  const properties = Object.assign({}, ...parts.map((each) => each.properties));
  const required = parts.flatMap((each) => each.required ?? []);
  return Object.assign({}, ...parts, Object.keys(properties).length > 0 && { properties }, { required });
}

function numberIn(schema: Shape, place: number, step: number | undefined): number {
  const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = schema;
  const [low, high] = [Math.max(minimum, exclusiveMinimum), Math.min(maximum, exclusiveMaximum)];
  const near = [place + 1, low, low + (step ?? 1), high, high - (step ?? 1), (low + high) / 2];
  const isInside = (value: number): boolean =>
    value >= minimum && value <= maximum && value > exclusiveMinimum && value < exclusiveMaximum;
  return near.map((value) => (step ? Math.ceil(value / step) * step : value)).find(isInside) ?? low;
}
