import type { JsonSchema } from '../../contract/message.js';
import { normalize } from '../../models/schema/normalize.js';
import { repair } from '../../models/schema/repair.js';

/** Reads a built-in tool's arguments without zod, which a thread cannot afford to load. */
export class Arguments {
  private readonly values: Record<string, unknown>;

  constructor(parameters: JsonSchema, sent: Record<string, unknown>) {
    this.values = repair(normalize(parameters), sent, { blankIsUnset: true }) as Record<string, unknown>;
    const known = Object.keys(parameters.properties ?? {});
    const unknown = Object.keys(this.values).find((name) => !known.includes(name));
    if (unknown !== undefined)
      throw new Error(`There is no argument "${unknown.slice(0, 60)}". This tool takes ${known.join(', ')}.`);
  }

  text(name: string, fallback?: string): string {
    const value = this.values[name] ?? fallback;
    if (typeof value !== 'string') throw new Error(`The argument "${name}" must be given, as a string.`);
    return value;
  }

  /** Small models write 0 for "not set". */
  count(name: string, fallback: number): number {
    const value = Number(this.values[name] ?? 0);
    if (!Number.isInteger(value) || value < 0) throw new Error(`The argument "${name}" must be a whole number from 1.`);
    return value || fallback;
  }

  flag(name: string): boolean {
    return this.values[name] === true;
  }
}
