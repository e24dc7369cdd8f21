// What the supervisor, a script's thread and the code inside the engine say to each other. Only text enters or leaves the engine.
import type { AgentCall, CallOutcome, MergeCall } from './workflow.js';

/** The function that each `throw` of a script passes its value through. */
export const THROWING = '__throwing';

export interface Script {
  name: string;
  /** The body of an async function. Each line is where it was in the script. */
  body: string;
  /** For errors: the script as it was written, and its file or else its name. */
  text: string;
  shownAs: string;
}

export interface Start extends Script {
  args?: unknown;
  maxItems: number;
  tokenCap: number | null;
}

export interface ThreadData {
  /** A `Start`, as JSON. */
  start: string;
  memoryMb: number;
}

export type Call =
  | AgentCall
  | MergeCall
  | { type: 'script'; source: { name: string } | { scriptPath: string } }
  | { type: 'timer'; ms: number };

/** Calls are numbered from 0, in the order that they were made. The thread is sent lists of these, each as JSON. */
export type Delivery = Omit<CallOutcome, 'at'> & { call: number };

export type FromThread =
  /**
   * The script can do no more until it gets an outcome. Each of its new calls is JSON. It has `taken` deliveries only up
   * to the first that led to a call, since that call's outcome may belong before the rest.
   */
  | { type: 'waiting'; calls: string[]; taken: number }
  | { type: 'log' | 'note'; text: string }
  | { type: 'returned'; json: string }
  | { type: 'threw'; text: string }
  | { type: 'out-of-memory' };

/** All that the code inside the engine is given. */
export interface Bridge {
  call(json: string): void;
  log(text: string): void;
  note(text: string): void;
  returned(json: string): void;
  threw(text: string): void;
  intl(json: string): string;
  compile(code: string, name: string): unknown;
}

/** The methods of each `Intl` class that a script may use. */
export const INTL_METHODS = {
  Collator: ['compare'],
  DateTimeFormat: ['format', 'formatToParts', 'formatRange'],
  DisplayNames: ['of'],
  ListFormat: ['format', 'formatToParts'],
  NumberFormat: ['format', 'formatToParts', 'formatRange'],
  PluralRules: ['select'],
  RelativeTimeFormat: ['format', 'formatToParts'],
  Segmenter: ['segment'],
};

/** A method of one of those classes, or of `Date` or `String`. A number that JSON cannot hold is `{ number: text }`. */
export type IntlCall = [kind: string, method: string, locales: unknown, options: unknown, values: unknown[]];
