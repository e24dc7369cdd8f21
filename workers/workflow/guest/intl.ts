import { type Bridge, INTL_METHODS, type IntlCall } from '../../../src/contract/script.js';
import { unrepeatable } from './built-ins.js';

function plain(value: unknown): unknown {
  const given = value instanceof Date ? value.getTime() : value instanceof Set ? [...value] : value;
  const isBeyondJson = typeof given === 'bigint' || (typeof given === 'number' && !Number.isFinite(given));
  return isBeyondJson ? { number: String(given) } : given;
}

/** Gives the engine `Intl`, and the methods of numbers, dates and strings that rest on it. */
export function installIntl(bridge: Bridge): void {
  const ask = (...[kind, method, locales, options, values]: IntlCall): unknown => {
    if (kind === 'DateTimeFormat' && method !== 'resolvedOptions' && values[0] === undefined)
      unrepeatable('The time now');
    return JSON.parse(bridge.intl(JSON.stringify([kind, method, locales, options, values.map(plain)])));
  };

  const classOf = (kind: string, methods: string[]) =>
    function made(locales: unknown, options: unknown): object {
      const bound = [...methods, 'resolvedOptions'].map((method) => [
        method,
        (...values: unknown[]) => ask(kind, method, locales, options, values.slice(0, 2)),
      ]);
      return Object.assign(Object.create(made.prototype), Object.fromEntries(bound));
    };
  const classes = Object.entries(INTL_METHODS).map(([kind, methods]) => [kind, classOf(kind, methods)]);
  Object.assign(globalThis, { Intl: Object.fromEntries(classes) });

  const define = (owner: object, name: string, method: (self: unknown, ...values: unknown[]) => unknown): void => {
    function value(this: object, ...values: unknown[]): unknown {
      return method(this.valueOf(), ...values);
    }
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  };
  define(String.prototype, 'localeCompare', (self, other, locales, options) =>
    ask('Collator', 'compare', locales, options, [String(self), String(other)]),
  );
  for (const { prototype } of [Number, BigInt])
    define(prototype, 'toLocaleString', (self, locales, options) =>
      ask('NumberFormat', 'format', locales, options, [self]),
    );
  for (const name of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString'])
    define(Date.prototype, name, (self, locales, options) => ask('Date', name, locales, options, [self]));
  for (const name of ['toLocaleLowerCase', 'toLocaleUpperCase'])
    define(String.prototype, name, (self, locales) => ask('String', name, locales, undefined, [self]));
}
