import { format, type Schema as LibrarySchema, type OutputUnit, validate } from '@cfworker/json-schema';
import type { ValidationIssue } from '../../contract/tool.js';
import { oneLine } from '../../util/text.js';
import { WIDER_FORMATS } from './formats.js';
import { DEFS, distinct, type Schema, type Subschema, targetOf } from './keywords.js';
import { keysOf } from './references.js';

type Lookup = Record<string, LibrarySchema | boolean>;

/** These only say that a part failed, and that part's own error follows. */
const SUMMARY =
  /^(\$ref|allOf|anyOf|if|dependentSchemas|properties|(pattern|additional|unevaluated)Properties|(prefixI|unevaluatedI|i)tems)$/;
const MAX_ERRORS = 200;

const MESSAGES: Record<string, (limit: string) => string> = {
  type: (types) => `must be ${types.replace(/[["\]]/g, '').replaceAll(',', ' or ')}`,
  enum: (values) => `must be one of ${values}`,
  const: (value) => `must be ${value}`,
  pattern: (pattern) => `must match the pattern ${pattern}`,
  format: (format) => `must have the format ${format}`,
  not: (schema) => `must not match ${schema}`,
  oneOf: () => 'must match exactly one of the alternatives',
};

// This table is how the library takes formats.
Object.assign(format, WIDER_FORMATS);

const lookups = new WeakMap<Schema, Lookup>();

export const matches = (root: Schema, schema: Subschema, value: unknown): boolean =>
  run(root, schema, value, true).valid;

export function issuesOf(root: Schema, value: unknown): ValidationIssue[] {
  const errors = run(root, root, value, false).errors.filter(({ keyword }) => !SUMMARY.test(keyword));
  const issues = distinct(errors.slice(0, MAX_ERRORS).map((error) => toIssue(root, error)));
  return issues.sort((a, b) => a.path.length - b.path.length);
}

function run(root: Schema, schema: Subschema, value: unknown, stopsEarly: boolean): ReturnType<typeof validate> {
  const refs = (): string[] => ['#', ...Object.keys(root.$defs ?? {}).map((name) => DEFS + name)];
  const lookup = lookups.get(root) ?? (Object.fromEntries(refs().map((ref) => [ref, targetOf(root, ref)])) as Lookup);
  lookups.set(root, lookup);
  return validate(value, schema as LibrarySchema | boolean, '2020-12', lookup, stopsEarly);
}

function toIssue(root: Schema, error: OutputUnit): { path: string[]; message: string } {
  const path = keysOf(error.instanceLocation);
  if (error.keyword === 'false') return { path: path.slice(0, -1), message: `must not have "${path.at(-1) ?? ''}"` };
  const missing = error.keyword === 'required' && /"(.*)"/s.exec(error.error)?.[1];
  if (missing) return { path: [...path, missing], message: 'is required' };
  const message = MESSAGES[error.keyword]?.(JSON.stringify(valueAt(root, error.keywordLocation)) ?? '');
  return { path, message: oneLine(message ?? error.error.replace(/\.$/, ''), 500) };
}

function valueAt(root: Schema, location: string): unknown {
  return keysOf(location).reduce<unknown>((part, key) => {
    const next = (part as Schema | undefined)?.[key];
    return key === '$ref' && typeof next === 'string' ? targetOf(root, next) : next;
  }, root);
}
