import * as z from 'zod';
import type { Json } from './message.js';
import { strictObject } from './parse.js';

export const ASK_USER = 'ask_user';

/** How the result of a call that a person refused begins. */
export const REFUSED_CALL = 'Denied: The user refused this call';

/** Of a question, an answer and a correction. */
const MAX_MESSAGE_CHARS = 100_000;

/** A child's own question, or a call that may not run until a person has allowed it. */
export type Asked = { text: string } | { tool: string; arguments: Record<string, Json> };

/** `children` are those that wait for its answer. Only equal texts are one question, so a call always has one child. */
export type Question = { id: string; run: string; children: string[]; askedAt: number } & Asked;

export const personsText = z.string().trim().min(1, 'Expected some text').max(MAX_MESSAGE_CHARS);

export const answerSchema = z.union(
  [personsText, strictObject({ allow: z.boolean(), reason: personsText.optional(), always: z.boolean().optional() })],
  'Expected some text, or { allow, reason, always }',
);

/** Text for a question, or a decision on a call. `always` decides every call of that tool, for the rest of the run. */
export type Answer = z.output<typeof answerSchema>;

/** What a child waits for that may take hours: a person, or its model's reply in a batch. */
export type LongWait = { for: 'answer' | 'approval'; questions: string[] } | { for: 'batch'; request: string };

/** What a person has told a run that is under way, or only its `child`. */
export interface Correction {
  text: string;
  child?: string;
}

/** How many children a correction is for. */
export interface Told {
  /** They get it before their next model call, or when they start. */
  told: number;
  ended: number;
  /** They are at work where no message reaches them. */
  missed: number;
}
