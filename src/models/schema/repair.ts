import { attempt } from '../../util/errors.js';
import { inexactIn } from '../../util/exact-numbers.js';
import { isObject } from '../../util/objects.js';
import { choicesOf, conjunctsOf, distinct, type Schema, type Subschema } from './keywords.js';
import { typeOf, typesOf } from './types.js';
import { matches } from './validate.js';

export interface RepairOptions {
  /** For our own tools, where a blank optional argument means nothing even if its schema allows it. `{}` counts too. */
  blankIsUnset?: boolean;
}

/**
 * Undoes the slips of models and gateways that have only one reading: JSON sent as a string where the schema allows no
 * string, and `""` or null for an optional property that refuses it. A valid value is given back as it is.
 */
export function repair(root: Schema, value: unknown, { blankIsUnset = false }: RepairOptions = {}): unknown {
  function repairAs(schema: Subschema | undefined, given: unknown): unknown {
    if (typeof schema !== 'object') return given;
    let value = typeof given === 'string' ? unquote(schema, given) : given;
    if (Array.isArray(value)) value = repairItems(schema, value);
    else if (isObject(value)) value = repairProperties(schema, value);
    else return value;
    for (const conjunct of conjunctsOf(root, schema)) value = repairAs(conjunct, value);
    for (const choice of choicesOf(schema)) value = repairChoice(choice, value);
    return schema.if === undefined
      ? value
      : repairAs(matches(root, schema.if, value) ? schema.then : schema.else, value);
  }

  function unquote(schema: Schema, text: string): unknown {
    const types = typesOf(root, schema);
    const parsed = types.includes('string') ? undefined : parseExactly(text);
    return types.includes(typeOf(parsed)) ? parsed : text;
  }

  function repairItems({ prefixItems, items }: Schema, list: unknown[]): unknown[] {
    const repaired = list.map((item, index) => repairAs(prefixItems?.[index] ?? items, item));
    return repaired.every((item, index) => item === list[index]) ? list : repaired;
  }

  function repairProperties(schema: Schema, object: Record<string, unknown>): Record<string, unknown> {
    const entries = Object.entries(object);
    const repaired = entries
      .map(([key, item]) => [key, schemasFor(schema, key).reduce((each, as) => repairAs(as, each), item)] as const)
      .filter(([key, item]) => !isUnset(schema, key, item));
    const isSame = repaired.length === entries.length && repaired.every(([key, item]) => item === object[key]);
    return isSame ? object : Object.fromEntries(repaired);
  }

  function isUnset(schema: Schema, key: string, item: unknown): boolean {
    const property = declared(schema, key);
    if (property === undefined || schema.required?.includes(key)) return false;
    if (item === '' || item === null) return blankIsUnset || !matches(root, property, item);
    return blankIsUnset && isObject(item) && Object.keys(item).length === 0;
  }

  /** If two alternatives would each make something else of the value, it is left for the model to send again. */
  function repairChoice(choice: Subschema[], value: unknown): unknown {
    const possible = choice.filter((each) => typesOf(root, each).includes(typeOf(value)));
    if (possible.length === 1) return repairAs(possible[0], value);
    if (possible.some((each) => matches(root, each, value))) return value;
    const readings = possible.flatMap((each) => {
      const reading = repairAs(each, value);
      return reading !== value && matches(root, each, reading) ? [reading] : [];
    });
    return distinct(readings).length === 1 ? readings[0] : value;
  }

  return repairAs(root, value);
}

const declared = ({ properties = {} }: Schema, key: string): Subschema | undefined =>
  Object.hasOwn(properties, key) ? properties[key] : undefined;

function schemasFor(schema: Schema, key: string): (Subschema | undefined)[] {
  const patterned = Object.entries(schema.patternProperties ?? {}).filter(([pattern]) =>
    RegExp(pattern, 'u').test(key),
  );
  const named = [declared(schema, key), ...patterned.map(([, each]) => each)].filter((each) => each !== undefined);
  return named.length > 0 ? named : [schema.additionalProperties];
}

/** Gives nothing for text that is not JSON, or for a number that would lose digits, as a long id would. */
function parseExactly(text: string): unknown {
  // Models that think in Python write True and False.
  const value: unknown = attempt(() => JSON.parse(/^(true|false)$/i.test(text) ? text.toLowerCase() : text));
  return inexactIn(text) || (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    ? undefined
    : value;
}
