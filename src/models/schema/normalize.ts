import type { JsonSchema } from '../../contract/message.js';
import { messageOf } from '../../util/errors.js';
import { isObject } from '../../util/objects.js';
import { upgrade } from './dialects.js';
import {
  DEFS,
  expectedOf,
  HOLDS_LIST,
  HOLDS_NAMED,
  HOLDS_ONE,
  isKept,
  mapValues,
  type Schema,
  type Subschema,
} from './keywords.js';
import { toUnicodePattern } from './patterns.js';
import { keysOf, References } from './references.js';

const normalized = new WeakMap<JsonSchema, Schema>();

/**
 * The same schema in one dialect, 2020-12, with all that it refers to under `$defs` and no definition that it does not
 * use. Throws for a schema that cannot be used, and says where and why.
 */
export function normalize(written: JsonSchema): Schema {
  const schema = normalized.get(written) ?? new Normalizer(written).run();
  normalized.set(written, schema);
  return schema;
}

class Normalizer {
  private readonly references: References;
  private readonly targets = new Map<unknown, { name: string; ref: string }>();
  private readonly names = new Set<string>();

  constructor(private readonly root: JsonSchema) {
    this.references = new References(root);
  }

  run(): Schema {
    const schema = this.convert(this.root, '#') as Schema;
    const definitions: [string, Subschema][] = [];
    // Converting a target may add more, which this loop then reaches.
    for (const [target, { name, ref }] of this.targets) definitions.push([name, this.convert(target, ref)]);
    return definitions.length > 0 ? { ...schema, $defs: Object.fromEntries(definitions) } : schema;
  }

  private convert(written: unknown, where: string): Subschema {
    if (typeof written === 'boolean') return written;
    if (!isObject(written)) throw new Error(`${where} must be a schema`);
    const kept = Object.entries(upgrade(written, this.root.$schema)).filter((entry) => isKept(...entry));
    const schema: Schema = mapValues(Object.fromEntries(kept), (value, keyword) =>
      this.convertKeyword(keyword, value, `${where}/${keyword}`),
    );
    try {
      this.convertPatterns(schema);
      this.convertReferences(schema, written);
    } catch (error) {
      throw new Error(`at ${where}, ${messageOf(error)}`);
    }
    return schema;
  }

  private convertKeyword(keyword: string, value: unknown, where: string): unknown {
    const expected = expectedOf(keyword, value);
    if (expected) throw new Error(`${where} must be ${expected}`);
    const convertItem = (item: unknown, key: string | number): Subschema => this.convert(item, `${where}/${key}`);
    if (HOLDS_LIST.has(keyword)) return (value as unknown[]).map(convertItem);
    if (HOLDS_NAMED.has(keyword)) return mapValues(value as JsonSchema, convertItem);
    return HOLDS_ONE.has(keyword) ? this.convert(value, where) : value;
  }

  private convertPatterns(schema: Schema): void {
    const { pattern, patternProperties } = schema;
    if (typeof pattern === 'string') schema.pattern = toUnicodePattern(pattern);
    if (!patternProperties) return;
    schema.patternProperties = Object.fromEntries(
      Object.entries(patternProperties).map(([key, value]) => [toUnicodePattern(key), value]),
    );
  }

  private convertReferences(schema: Schema, written: JsonSchema): void {
    const { $ref } = schema;
    if ($ref !== undefined) schema.$ref = this.refTo(this.references.resolve(written, $ref), $ref);
    const dynamic = written.$dynamicRef ?? written.$recursiveRef;
    if (typeof dynamic !== 'string') return;
    const target = this.references.resolveDynamic(written, dynamic);
    schema.allOf = [...(schema.allOf ?? []), { $ref: this.refTo(target, dynamic) }];
  }

  private refTo(target: unknown, ref: string): string {
    // Any other root is narrowed to an object for the model, which must not narrow the parts that refer to it.
    if (target === this.root && this.root.type === 'object') return '#';
    const entry = this.targets.get(target) ?? { name: this.newName(ref), ref };
    this.targets.set(target, entry);
    return DEFS + entry.name;
  }

  private newName(ref: string): string {
    const wanted = (keysOf(`/${ref}`).at(-1) ?? '').replace(/\W+/g, ' ').trim().replaceAll(' ', '_') || 'root';
    const name = this.names.has(wanted) ? this.newName(`${wanted}_${this.names.size}`) : wanted;
    this.names.add(name);
    return name;
  }
}
