import { describeIssues, type TypedSchema, type ValidationIssue } from '../../contract/tool.js';
import type { Schema } from './keywords.js';
import { repair } from './repair.js';
import { issuesOf } from './validate.js';

export type Checked = { value: unknown; parsed: unknown } | { problem: string };

/** Runs the synchronous part of a check, as under a time limit. */
type Guard = <T>(schema: Schema, work: () => T) => T;

/** Checks what a model sent, by `typed` if there is one and otherwise by `schema`, and repairs it if need be. */
export async function check(
  schema: Schema,
  typed: TypedSchema | undefined,
  given: unknown,
  guard: Guard = (_, work) => work(),
): Promise<Checked> {
  const attempt = async (value: unknown): Promise<Checked> => {
    if (!typed) {
      const issues = guard(schema, () => issuesOf(schema, value));
      return issues.length > 0 ? { problem: describeIssues(issues) } : { value, parsed: value };
    }
    const result = await typed['~standard'].validate(value);
    return result.issues
      ? { problem: describeIssues(result.issues.flatMap(withinUnion)) }
      : { value, parsed: result.value };
  };
  // As it was sent first, since a zod schema may take more than its JSON Schema says.
  const first = await attempt(given);
  const repaired = 'problem' in first ? guard(schema, () => repair(schema, given)) : given;
  return repaired === given ? first : attempt(repaired);
}

/** Of a union, zod says only "Invalid input". The fields are named in the issues of its alternatives. */
function withinUnion(issue: ValidationIssue & { errors?: ValidationIssue[][] }): ValidationIssue[] {
  const inner = (issue.errors ?? []).flat().flatMap(withinUnion);
  return [issue, ...inner.map(({ path = [], message }) => ({ path: [...(issue.path ?? []), ...path], message }))];
}
