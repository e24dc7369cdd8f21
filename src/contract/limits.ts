import { invalid } from './errors.js';

/** Above what one model request can hold, images included. */
export const MAX_TASK_CHARS = 32 * 2 ** 20;
export const MAX_NESTING = 64;
/** In tokens. Nearly every server takes this limit, and nearly every reply fits it. */
export const USUAL_REPLY = 8192;

/** Why a value cannot be taken in, if it cannot. Whatever parses, redacts or stores it later may then recurse freely. */
export function excessOf(value: unknown): string | undefined {
  let chars = 0;
  const visit = (item: unknown, depth: number): string | undefined => {
    if (typeof item === 'bigint') return 'it holds a BigInt, which is not JSON';
    chars += typeof item === 'string' ? item.length : 1;
    if (chars > MAX_TASK_CHARS) return `it is larger than ${MAX_TASK_CHARS / 2 ** 20} MB`;
    if (typeof item !== 'object' || item === null) return undefined;
    if (depth === MAX_NESTING) return `it is more than ${MAX_NESTING} levels deep, or contains itself`;
    for (const part of Object.values(item)) {
      const excess = visit(part, depth + 1);
      if (excess) return excess;
    }
    return undefined;
  };
  return visit(value, 0);
}

export function refuseExcess(field: string, value: unknown): void {
  const excess = excessOf(value);
  if (excess) throw invalid(`${field}: ${excess}.`);
}
