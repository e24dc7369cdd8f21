export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/**
 * `{ ...base, ...more }`, for what is done for every task. In Node 20, an object that begins with a spread is twenty times
 * slower if it adds a key. `Object.assign` would take a user's key `__proto__` for the prototype.
 */
export const extended = <Base extends object, More extends object>(
  base: Base,
  more: More,
): Omit<Base, keyof More> & More => ({ __proto__: Object.prototype, ...base, ...more });
