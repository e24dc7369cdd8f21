export const unrepeatable = (what: string): never => {
  throw new Error(`${what} would differ when the workflow is resumed, so a script cannot use it. Pass it in args.`);
};

/** Takes away what Claude Code's scripts lack. The boundary does not rest on any of this, but a replay does. */
export function limitBuiltIns(): void {
  for (const name of ['performance', 'queueMicrotask', 'DOMException', 'WeakRef', 'FinalizationRegistry'])
    Reflect.deleteProperty(globalThis, name);

  Math.random = () => unrepeatable('Math.random()');
  Date.now = () => unrepeatable('Date.now()');
  const dateWithoutClock = new Proxy(Date, {
    apply: () => unrepeatable('Date()'),
    construct: (target, values, made) =>
      values.length > 0 ? Reflect.construct(target, values, made) : unrepeatable('new Date()'),
  });
  Date.prototype.constructor = dateWithoutClock;

  const refuse = (): never => {
    throw new EvalError('A script cannot make code from text.');
  };
  const withoutCompiling = (maker: object): object => new Proxy(maker, { apply: refuse, construct: refuse });
  for (const example of [() => {}, async () => {}, function* () {}, async function* () {}])
    Object.defineProperty(Object.getPrototypeOf(example), 'constructor', {
      value: withoutCompiling(example.constructor),
    });
  Object.assign(globalThis, { Date: dateWithoutClock, eval: refuse, Function: refuse.constructor });
}
