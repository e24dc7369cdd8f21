// Reads a profile of macOS's sandbox, in which the last rule that matches decides.
type Expression = string | Expression[];

function parse(profile: string): Expression[] {
  const stack: Expression[][] = [[]];
  for (const [token] of profile.matchAll(/;.*|#?"(?:[^"\\]|\\.)*"|[()]|[^\s()]+/g)) {
    if (token === '(') stack.push([]);
    else if (token === ')') stack.at(-2)?.push(stack.pop() ?? []);
    else if (token[0] !== ';')
      stack.at(-1)?.push(token[0] === '"' ? JSON.parse(token) : token.replace(/^#"(.*)"$/, '$1'));
  }
  if (stack.length !== 1) throw new Error("The profile's brackets do not match.");
  return stack[0] ?? [];
}

/** `target` is a path, or `host:port`. */
function matches(filter: Expression, target: string): boolean {
  const [kind, first = '', second = ''] = filter as [string, string, string];
  const parts = filter.slice(1) as Expression[];
  switch (kind) {
    case 'literal':
      return target === first;
    case 'subpath':
      return `${target}/`.startsWith(first === '/' ? '/' : `${first}/`);
    case 'regex':
      return new RegExp(first).test(target);
    case 'require-all':
      return parts.every((part) => matches(part, target));
    case 'require-not':
      return !matches(first, target);
    case 'vnode-type':
      return first === 'CHARACTER-DEVICE' && target.startsWith('/dev/');
    case 'local':
    case 'remote':
      return first === 'ip' ? new RegExp(`^${second.replaceAll('*', '[^/]+')}$`).test(target) : matches(second, target);
    default:
      throw new Error(`The filter ${kind} is not known.`);
  }
}

export function readProfile(profile: string): (operation: string, target: string) => boolean {
  const rules = parse(profile) as Expression[][];
  return (operation, target) => {
    const covers = (name: Expression) =>
      name === 'default' ||
      name === operation ||
      (typeof name === 'string' && name.endsWith('*') && operation.startsWith(name.slice(0, -1)));
    const last = rules.findLast(([, ...rest]) => {
      const filters = rest.filter((part) => Array.isArray(part) && part[0] !== 'with');
      return rest.some(covers) && (filters.length === 0 || filters.some((filter) => matches(filter, target)));
    });
    return last?.[0] === 'allow';
  };
}
