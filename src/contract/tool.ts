import type { Json, JsonSchema } from './message.js';

export interface ToolDefinition {
  name: string;
  description: string;
  parameters: JsonSchema;
  /** Safe to run again after a crash. */
  readOnly?: boolean;
  /** May wait for other children, so its caller gives up its slot meanwhile. */
  waits?: boolean;
  /** A call that succeeds ends the turn, and the calls after it do not run. */
  endsTurn?: boolean;
  /** The tool itself says of each call whether a person must allow it. */
  mayNeedApproval?: boolean;
}

export interface ToolContext<Context = Json | undefined> {
  signal: AbortSignal;
  cwd: string;
  childId: string;
  /** The task's `context`. */
  context: Context;
}

/** The part of a zod schema that we use: Standard Schema, with its JSON Schema extension. */
export interface TypedSchema<Output = unknown> {
  readonly '~standard': {
    readonly types?: { readonly output: Output } | undefined;
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema: { readonly input: (options: { target: 'draft-2020-12' }) => JsonSchema };
  };
}

export interface ValidationIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly ValidationIssue[] };

/** As an item of a tools module's default export, it runs in the child's thread. Given itself, it runs in the caller's. */
export interface Tool<Args = Record<string, unknown>, Context = Json | undefined> {
  name: string;
  description: string;
  parameters?: JsonSchema | TypedSchema<Args>;
  readOnly?: boolean;
  /** Whether a call waits until a person has allowed it. A function may be asked more than once about one call. */
  needsApproval?: boolean | ((args: Args, context: ToolContext<Context>) => boolean | Promise<boolean>);
  /** Returns text or JSON. What it throws reaches the model as a tool error. */
  execute(args: Args, context: ToolContext<Context>): unknown;
}

/** Does nothing but give `execute` the types of its arguments, from a zod schema. */
export const defineTool = <Args = Record<string, unknown>, Context = Json | undefined>(
  tool: Tool<Args, Context>,
): Tool<Args, Context> => tool;

/** A tool with any arguments and any context. */
// biome-ignore lint/suspicious/noExplicitAny: `Args` is both given by the schema and taken by `execute`, so no other type fits all
export type AnyTool = Tool<any, any>;

export const isTyped = (schema: object): schema is TypedSchema => '~standard' in schema;

export function toJsonSchema(schema: JsonSchema | TypedSchema): JsonSchema {
  return isTyped(schema) ? schema['~standard'].jsonSchema.input({ target: 'draft-2020-12' }) : schema;
}

export function describeIssues(issues: readonly ValidationIssue[]): string {
  return issues
    .slice(0, 10)
    .map(({ path = [], message }) => {
      const where = path.map((part) => String(typeof part === 'object' ? part.key : part)).join('.');
      return where ? `${where}: ${message}` : message;
    })
    .join('; ');
}
