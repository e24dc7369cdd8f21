import type { JsonSchema } from '../../contract/message.js';
import { isObject } from '../../util/objects.js';
import { distinct } from './keywords.js';

/** These mean nothing in a schema that says it is draft-07 or older. */
const SINCE_2019 = /^(prefixItems|unevaluated(Items|Properties)|dependent(Required|Schemas)|m(in|ax)Contains)$/;
const INT32_LIMIT = 2 ** 31;

/**
 * Respells one schema's own keywords as 2020-12 has them, and leaves its subschemas as they are. Generators mix the
 * drafts and often name none, so an older spelling is known by its shape.
 */
export function upgrade(written: JsonSchema, dialect: unknown): JsonSchema {
  const isOld = /draft-0\d/.test(String(dialect));
  const schema = Object.fromEntries(
    Object.entries(written).filter(([keyword, value]) => isSet(keyword, value) && !(isOld && SINCE_2019.test(keyword))),
  );
  upgradeType(schema);
  upgradeRequired(schema);
  upgradeTuple(schema);
  upgradeDependencies(schema);
  upgradeBound(schema, 'minimum', 'exclusiveMinimum');
  upgradeBound(schema, 'maximum', 'exclusiveMaximum');
  upgradeIntegerFormat(schema);
  if (Array.isArray(schema.enum)) schema.enum = distinct(schema.enum);
  return schema;
}

/** Some generators write null for each keyword that they have no value for. */
const isSet = (keyword: string, value: unknown): boolean =>
  value !== undefined && (value !== null || keyword === 'const' || keyword === 'default');

/** OpenAPI has `nullable`, Gemini writes types in capitals, and draft-03 has `any`. */
function upgradeType(schema: JsonSchema): void {
  const { type, nullable } = schema;
  delete schema.nullable;
  if (type === undefined) return;
  const types = [type, nullable === true ? 'null' : []].flat().map((name) => String(name).toLowerCase());
  if (types.includes('any')) delete schema.type;
  else schema.type = types.length === 1 ? types[0] : distinct(types);
}

/** Draft-03 has `required: true` on the property itself. */
function upgradeRequired(schema: JsonSchema): void {
  if (typeof schema.required === 'boolean') delete schema.required;
  const { required = [], properties } = schema;
  if (!Array.isArray(required)) return;
  const marked = Object.entries(properties ?? {}).filter(([, each]) => isObject(each) && each.required === true);
  if (required.length + marked.length > 0) schema.required = distinct([...required, ...marked.map(([name]) => name)]);
}

function upgradeTuple(schema: JsonSchema): void {
  const { items, additionalItems } = schema;
  delete schema.additionalItems;
  if (!Array.isArray(items)) return;
  if (items.length > 0) schema.prefixItems = items;
  if (additionalItems === undefined) delete schema.items;
  else schema.items = additionalItems;
}

function upgradeDependencies(schema: JsonSchema): void {
  const { dependencies } = schema;
  delete schema.dependencies;
  for (const [name, needs] of Object.entries(isObject(dependencies) ? dependencies : {})) {
    const keyword = Array.isArray(needs) ? 'dependentRequired' : 'dependentSchemas';
    schema[keyword] = { ...(schema[keyword] as object), [name]: needs };
  }
}

/** In draft-04, the exclusive keyword is a flag on the bound. */
function upgradeBound(schema: JsonSchema, bound: string, exclusive: string): void {
  const flag = schema[exclusive];
  if (typeof flag !== 'boolean') return;
  delete schema[exclusive];
  if (!flag || schema[bound] === undefined) return;
  schema[exclusive] = schema[bound];
  delete schema[bound];
}

/** OpenAPI's `int32` and `int64`, as keywords, since the validator applies a format only to strings. */
function upgradeIntegerFormat(schema: JsonSchema): void {
  const { format, type, minimum = -Infinity, maximum = Infinity } = schema;
  if (format !== 'int32' && format !== 'int64') return;
  if (type === undefined || [type].flat().includes('number')) schema.multipleOf ??= 1;
  if (format === 'int64') return;
  if (Number(minimum) < -INT32_LIMIT) schema.minimum = -INT32_LIMIT;
  if (Number(maximum) >= INT32_LIMIT) schema.maximum = INT32_LIMIT - 1;
}
