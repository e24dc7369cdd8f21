import { choicesOf, conjunctsOf, DEFS, distinct, type Schema, type Subschema } from './keywords.js';
import { typesOf } from './types.js';

/** Vendors refuse these at the root of a tool's schema, so the description tells of them. */
const CONDITIONS = ['anyOf', 'oneOf', 'not', 'enum', 'const', 'if', 'then', 'else'];
/** `unevaluatedProperties` would refuse what only the conditions allow. */
const LEFT_OUT = [...CONDITIONS, '$ref', 'allOf', '$defs', 'unevaluatedProperties'];

/**
 * The schema that a model is shown: `type: "object"` with all of its properties at the root, as vendors and agents
 * want it. It may allow more than the schema that it was made from, which is the one that checks the answer.
 */
export function flatten(root: Schema): Schema {
  const { schema, conditions } = new Flattener(root).flatten(root);
  if (conditions.length > 0) {
    const rule = `It must also match: ${JSON.stringify(conditions.length > 1 ? { allOf: conditions } : conditions[0])}`;
    schema.description = schema.description ? `${schema.description}\n${rule}` : rule;
  }
  const used = usedDefinitions(root, schema);
  return used.length > 0 ? { ...schema, $defs: Object.fromEntries(used) } : schema;
}

interface Flat {
  schema: Schema;
  conditions: Schema[];
}

class Flattener {
  private readonly done = new Map<Subschema, Flat>();

  constructor(private readonly root: Schema) {}

  flatten(start: Subschema): Flat {
    const found = this.done.get(start);
    if (found) return found;
    // For a schema that refers to itself.
    this.done.set(start, { schema: {}, conditions: [] });
    const parts = this.partsOf(start);
    // Where parts disagree on a keyword, the outermost one wins.
    const schema: Schema = Object.fromEntries(
      parts.toReversed().flatMap((part) => Object.entries(part).filter(([keyword]) => !LEFT_OUT.includes(keyword))),
    );

    const choices = parts.flatMap((part) => this.objectChoicesOf(part)).filter((choice) => choice.length > 1);
    const alternatives = choices.map((choice) => choice.map((each) => this.flatten(each).schema));
    for (const keyword of ['properties', 'patternProperties'] as const) {
      const merged = { ...merge(alternatives.flat(), keyword, 'anyOf'), ...merge(parts, keyword, 'allOf') };
      if (Object.keys(merged).length > 0) schema[keyword] = merged;
    }
    const required = distinct([
      ...parts.flatMap((part) => part.required ?? []),
      ...alternatives.flatMap(requiredByAll),
    ]);
    if (required.length > 0) schema.required = required;
    schema.type = 'object';

    const flat = { schema, conditions: parts.flatMap((part) => this.conditionsOf(part)) };
    this.done.set(start, flat);
    return flat;
  }

  /** The schemas that an object must always match. A choice with only one object in it is no choice. */
  private partsOf(start: Subschema): Schema[] {
    const parts = new Set([start]);
    for (const part of parts) {
      if (typeof part === 'boolean') continue;
      const forced = this.objectChoicesOf(part).flatMap((choice) => (choice.length === 1 ? choice : []));
      for (const next of [...conjunctsOf(this.root, part), ...forced]) parts.add(next);
    }
    return [...parts].filter((part) => typeof part !== 'boolean');
  }

  private objectChoicesOf(schema: Schema): Subschema[][] {
    return choicesOf(schema).map((choice) => choice.filter((each) => typesOf(this.root, each).includes('object')));
  }

  private conditionsOf(part: Schema): Schema[] {
    const hasChoice = this.objectChoicesOf(part).some((choice) => choice.length > 1);
    const keywords = CONDITIONS.filter((keyword) => keyword in part && (hasChoice || !keyword.endsWith('Of')));
    return keywords.length > 0 ? [Object.fromEntries(keywords.map((keyword) => [keyword, part[keyword]]))] : [];
  }
}

function merge(
  schemas: Schema[],
  keyword: 'properties' | 'patternProperties',
  combinator: 'allOf' | 'anyOf',
): Record<string, Subschema> {
  const variants = new Map<string, Subschema[]>();
  for (const [name, variant] of schemas.flatMap((schema) => Object.entries(schema[keyword] ?? {}))) {
    variants.set(name, [...(variants.get(name) ?? []), variant]);
  }
  const combine = (all: Subschema[]): Subschema => (all.length > 1 ? { [combinator]: all } : (all[0] ?? true));
  return Object.fromEntries([...variants].map(([name, all]) => [name, combine(distinct(all))]));
}

const requiredByAll = ([first, ...others]: Schema[]): string[] =>
  (first?.required ?? []).filter((name) => others.every((other) => other.required?.includes(name)));

/** Found in the JSON text, since the description refers to definitions too. */
function usedDefinitions({ $defs = {} }: Schema, schema: Schema): [string, Subschema][] {
  const used = new Map<string, Subschema>();
  const pending: Subschema[] = [schema];
  for (const each of pending) {
    for (const [ref] of JSON.stringify(each).matchAll(/#\/\$defs\/\w+/g)) {
      const name = ref.slice(DEFS.length);
      if (used.has(name) || !Object.hasOwn($defs, name)) continue;
      used.set(name, $defs[name] as Subschema);
      pending.push($defs[name] as Subschema);
    }
  }
  return [...used];
}
