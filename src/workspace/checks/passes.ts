import { createHash } from 'node:crypto';
import type { Verdict } from './runner.js';

const MAX_PASSES = 200;

/** The latest checks that passed, by all that they could have depended on. */
export class Passes {
  private readonly verdicts = new Map<string, Verdict>();

  get(conditions: object): Verdict | undefined {
    return this.verdicts.get(keyOf(conditions));
  }

  add(conditions: object, verdict: Verdict): void {
    this.verdicts.set(keyOf(conditions), verdict);
    for (const oldest of [...this.verdicts.keys()].slice(0, -MAX_PASSES)) this.verdicts.delete(oldest);
  }
}

const keyOf = (conditions: object): string => createHash('sha256').update(JSON.stringify(conditions)).digest('base64');
