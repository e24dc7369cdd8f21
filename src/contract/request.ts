import * as z from 'zod';
import { messageOf } from '../util/errors.js';
import { readHosts } from './hosts.js';
import type { Json, JsonSchema } from './message.js';
import { EFFORTS } from './model.js';
import { duration, strictObject } from './parse.js';
import { SANDBOXES } from './policy.js';
import type { TypedSchema } from './tool.js';

const count = z.int().positive();
const dollars = z.number().positive();
const name = z.string().min(1);
const someText = z.string().regex(/\S/, 'Expected some text');
export const oneOrMore = z.union([name.transform((one) => [one]), z.array(name)], 'Expected text, or a list of texts');

export const budgetSchema = strictObject({
  maxSteps: count.optional(),
  tokens: count.optional(),
  cost: dollars.optional(),
  timeout: duration.optional(),
  memoryMb: z.int().min(16, 'A thread needs at least 16 MB').optional(),
});

export const runBudgetSchema = strictObject({
  tokens: count.optional(),
  cost: dollars.optional(),
  children: z.int().nonnegative().optional(),
});

/** Null takes a cap away. */
export const capChangesSchema = runBudgetSchema.extend({ tokens: count.nullish(), cost: dollars.nullish() });

export const namingSchema = z.object({
  name: z
    .string()
    .regex(
      /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_./-]{0,99}$/u,
      'Expected up to 100 letters, digits and _ . / -, such as tickets',
    )
    .optional(),
  fresh: z.boolean().optional(),
  limit: count.optional(),
  sample: count.optional(),
  ignore: z.array(name).optional(),
});

export const toolFilterSchema = strictObject({ allow: z.array(name).optional(), deny: z.array(name).optional() });
export const sandboxSchema = z.enum(SANDBOXES);
export const networkSchema = z
  .union([z.string(), z.array(z.string())], 'Expected a list of hosts, such as [example.com, "localhost:5432"]')
  .transform((hosts, context) => {
    try {
      return readHosts([hosts].flat());
    } catch (error) {
      context.addIssue(messageOf(error));
      return z.NEVER;
    }
  });
export const effortSchema = z.enum(EFFORTS, `Expected an effort: ${EFFORTS.join(', ')}`);
export const maxDepthSchema = z.union(
  [count, z.literal('provider-managed')],
  'Expected a number from 1, or provider-managed',
);

const textBlock = strictObject({ type: z.literal('text'), text: z.string() });
const mediaBlock = z.discriminatedUnion('type', [
  strictObject({ type: z.literal('image'), mediaType: z.string().startsWith('image/'), data: z.base64() }),
  strictObject({ type: z.literal('document'), mediaType: z.literal('application/pdf'), data: z.base64() }),
]);
const inputBlock = z.discriminatedUnion('type', [textBlock, mediaBlock]);

export const promptSchema = z.union(
  [someText, z.array(inputBlock).min(1)],
  'Expected text, or a list of { type: "text", text } and { type: "image" or "document", mediaType, data } blocks',
);

const json = z.json() as z.ZodType<Json, Json>;
const orText = <Block extends z.ZodType>(block: Block) =>
  z.union([z.string().transform((text) => [{ type: 'text' as const, text }]), z.array(block)]);

const messageSchema = z.discriminatedUnion('role', [
  strictObject({ role: z.literal('user'), content: orText(inputBlock) }),
  strictObject({
    role: z.literal('assistant'),
    content: orText(
      z.discriminatedUnion('type', [
        textBlock,
        strictObject({ type: z.literal('reasoning'), text: z.string(), opaque: json.optional() }),
        strictObject({ type: z.literal('tool-call'), id: name, name, arguments: z.string(), opaque: json.optional() }),
      ]),
    ),
  }),
  strictObject({
    role: z.literal('tool'),
    content: z.array(
      strictObject({
        callId: name,
        name,
        content: z.string(),
        isError: z.boolean().optional(),
        media: z.array(mediaBlock).optional(),
      }),
    ),
  }),
]);

const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);

/** A path, which obeys the sandbox, or a file's bytes, with or without the name that the model is told. */
const attachment = z.union([name, bytes, strictObject({ name, bytes })]);
export type Attachment = z.output<typeof attachment>;

export const taskSchema = strictObject({
  prompt: promptSchema,
  attach: z
    .union(
      [attachment.transform((one) => [one]), z.array(attachment).max(100)],
      'Expected a path, or a list of up to 100',
    )
    .optional(),
  label: z.string().optional(),
  input: json.optional(),
  provider: name.optional(),
  model: name.optional(),
  effort: effortSchema.optional(),
  agent: name.optional(),
  persona: z.string().optional(),
  instructions: z.boolean().optional(),
  budget: budgetSchema.optional(),
  toolFilter: toolFilterSchema.optional(),
  outputSchema: z
    .custom<JsonSchema | TypedSchema>((value) => typeof value === 'object' && value !== null, 'Expected a JSON Schema')
    .optional(),
  sandbox: sandboxSchema.optional(),
  network: networkSchema.optional(),
  delegate: z.boolean().optional(),
  maxDepth: maxDepthSchema.optional(),
  cwd: name.optional(),
  isolation: z.literal('worktree').optional(),
  base: name.optional(),
  after: oneOrMore.optional(),
  check: someText.optional(),
  checkTimeout: duration.optional(),
  rounds: count.max(100).optional(),
  protect: oneOrMore.optional(),
  escalate: oneOrMore.optional(),
  bestOf: count.max(32).optional(),
  judge: someText.optional(),
  continuable: z.boolean().optional(),
  context: json.optional(),
  parent: name.optional(),
  history: z.array(messageSchema).optional(),
  inherit: z.enum(['turns', 'steps']).optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

export const reduceSchema = z.preprocess(
  (reduce) => (typeof reduce === 'string' ? { prompt: reduce } : reduce),
  taskSchema.pick({ provider: true, model: true, effort: true, budget: true }).extend({ prompt: someText }),
);

export type ParsedReduce = z.output<typeof reduceSchema>;
export type ReduceOptions = string | ({ prompt: string } & Pick<Task, 'provider' | 'model' | 'effort' | 'budget'>);

/** A request for one child. A zod `outputSchema` types the result's `structured`. */
export type Task<Structured = unknown> = Omit<z.input<typeof taskSchema>, 'outputSchema' | 'context'> & {
  outputSchema?: TypedSchema<Structured> | JsonSchema;
  /** Any JSON. `object` admits an interface, which TypeScript never takes for `Json`. */
  context?: Json | object;
};

export type ParsedTask = z.output<typeof taskSchema>;
export type Prompt = z.input<typeof promptSchema>;
export type BudgetInput = z.input<typeof budgetSchema>;
