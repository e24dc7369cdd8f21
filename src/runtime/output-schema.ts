import { createRequire } from 'node:module';
import { runInNewContext } from 'node:vm';
import type { Ajv, ErrorObject } from 'ajv';
import { invalid, messageOf } from '../contract/errors.js';
import { excessOf } from '../contract/limits.js';
import type { JsonSchema } from '../contract/message.js';
import { describeIssues, type TypedSchema, toJsonSchema, type Validation } from '../contract/tool.js';

const MAX_SCHEMA_CHARS = 200_000;
/** A model can write the schema, and its patterns or references could otherwise hold the supervisor for ever. */
const CHECK_TIMEOUT_MS = 250;

const require = createRequire(import.meta.url);
/** One for each dialect, only to check schemas: an instance keeps all that it compiles, for good. */
const checkers = new Map<string, Ajv>();
const converted = new WeakMap<object, JsonSchema>();
const validators = new WeakMap<JsonSchema, (value: unknown) => Validation<unknown>>();

/** The JSON Schema that is stored, and shown to the model. */
export function outputSchemaOf(schema: JsonSchema | TypedSchema): JsonSchema {
  try {
    const json = converted.get(schema) ?? toJsonSchema(schema);
    converted.set(schema, json);
    const excess = excessOf(json);
    if (excess) throw new Error(excess);
    if (json.type !== 'object') throw new Error('it must describe an object, with "type": "object"');
    return json;
  } catch (error) {
    throw invalid(`outputSchema: ${messageOf(error)}.`);
  }
}

/** Throws a `SubagentError` for a schema that cannot be used. */
export function validatorOf(schema: JsonSchema): (value: unknown) => Validation<unknown> {
  const validator = validators.get(schema) ?? compile(schema);
  validators.set(schema, validator);
  return validator;
}

/** Gives what is wrong with a value, or the value as `result.structured` should have it. */
export async function checkOutput(
  schema: JsonSchema,
  typed: TypedSchema | undefined,
  value: unknown,
): Promise<{ value: unknown } | { problem: string }> {
  const excess = excessOf(value);
  if (excess) return { problem: excess };
  try {
    const checked = await (typed ? typed['~standard'].validate(value) : validatorOf(schema)(value));
    return checked.issues ? { problem: describeIssues(checked.issues) } : { value: checked.value };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

function compile({ $schema = '', $async, ...schema }: JsonSchema): (value: unknown) => Validation<unknown> {
  const dialect = /draft-0[4-7]/.test(String($schema)) ? 'ajv' : 'ajv/dist/2020.js';
  const checker = checkers.get(dialect) ?? newAjv(dialect);
  checkers.set(dialect, checker);
  const text = JSON.stringify(schema);
  if (text.length > MAX_SCHEMA_CHARS) throw invalid(`outputSchema: it is longer than ${MAX_SCHEMA_CHARS} characters.`);
  try {
    checker.validateSchema(schema, true);
    const validate = newAjv(dialect).compile(schema);
    const run = /"(pattern|patternProperties|format|uniqueItems|\$\w*ref)"/i.test(text)
      ? (value: unknown): boolean =>
          runInNewContext('validate(value)', { validate, value }, { timeout: CHECK_TIMEOUT_MS })
      : validate;
    return (value) => (run(value) ? { value } : { issues: (validate.errors ?? []).map(toIssue) });
  } catch (error) {
    throw invalid(`outputSchema: ${messageOf(error)}.`);
  }
}

function newAjv(dialect: string): Ajv {
  const options = { allErrors: true, strict: false, logger: false, validateSchema: false };
  return require('ajv-formats')(new (require(dialect).default)(options));
}

function toIssue({ instancePath, message = 'is not valid', params }: ErrorObject): { path: string[]; message: string } {
  const detail = params.additionalProperty ?? params.allowedValues;
  return {
    path: instancePath.split('/').slice(1),
    message: detail ? `${message} (${JSON.stringify(detail)})` : message,
  };
}
