type Stage = (previous: unknown, item: unknown, index: number) => unknown;

/** Own properties only, and no functions, as Claude Code copies. So a Map or a Date becomes `{}`. */
export function copy(value: unknown, copies = new Map<unknown, object>()): unknown {
  if (typeof value === 'function') return undefined;
  if (typeof value !== 'object' || value === null) return value;
  const known = copies.get(value);
  if (known) return known;
  const made = Array.isArray(value) ? [] : {};
  copies.set(value, made);
  for (const [key, part] of Object.entries(value))
    if (key !== '__proto__' && (typeof part !== 'function' || Array.isArray(value)))
      Reflect.set(made, key, copy(part, copies));
  return made;
}

export function combinators(maxItems: number, dropped: (where: string, error: unknown) => void): object {
  function listOf(name: string, items: unknown): unknown[] {
    if (!Array.isArray(items)) throw new TypeError(`${name}() expects an array.`);
    if (items.length > maxItems)
      throw new Error(`${name}() takes up to ${maxItems} items, not ${items.length}; raise runBudget.children.`);
    return [...items];
  }

  function requireFunctions(values: unknown[], message: string): void {
    if (values.some((value) => typeof value !== 'function')) throw new TypeError(message);
  }

  const all = async (name: string, work: Promise<unknown>[]): Promise<unknown> => {
    const toNull = (error: unknown): null => {
      dropped(`${name}()`, error);
      return null;
    };
    return copy(await Promise.all(work.map((each) => each.catch(toNull))));
  };

  return {
    async parallel(thunks: unknown): Promise<unknown> {
      const list = listOf('parallel', thunks);
      requireFunctions(list, 'parallel() expects functions, such as () => agent(…), not promises.');
      return all(
        'parallel',
        (list as (() => unknown)[]).map(async (thunk) => thunk()),
      );
    },

    async pipeline(items: unknown, ...stages: Stage[]): Promise<unknown> {
      const list = listOf('pipeline', items);
      requireFunctions(stages, 'pipeline() expects each stage to be a function.');
      return all(
        'pipeline',
        list.map(async (item, index) => {
          let value = await item;
          for (const stage of stages) if (value !== null) value = await stage(value, item, index);
          return value;
        }),
      );
    },
  };
}
