import { Template } from '../../config/tasks/template.js';
import { CHECK_DEFAULTS, type Check } from '../../contract/check.js';
import { invalid } from '../../contract/errors.js';
import type { Json } from '../../contract/message.js';
import { head, shellWord } from '../../util/text.js';
import { MAX_COMMAND_BYTES } from '../tools/command.js';

/** Where bash reads a word as arithmetic, it runs a command in an array's index, however the word was quoted. */
const ARITHMETIC =
  /\(\(|\$\[|\[\[.*\s-(eq|ne|[lg][te]|v)\s|\$\{\w+(\[|:[^-=?+])|\b(let|(declare|local|typeset)\s+-\w*i\w*)\s/s;
const INDEX_WITH_CODE = /\w\[.*[$`]/s;

/** Makes a check from a command, whose `{}` and `{{name}}` stand for a task's `input`. With none, they are plain text. */
export function fillCheck(command: string, input: Json | undefined, timeout = CHECK_DEFAULTS.timeout): Check {
  const env: Record<string, string> = {};
  const fill = (write: (value: string, quote: Quote) => string): string =>
    input === undefined
      ? command
      : new Template(command).fill(input, (value, at) => write(value, quoteAfter(command.slice(0, at))));
  const shown = fill((value, quote) => (quote ? value : shellWord(value)));
  const script = fill((value, quote) => {
    if (INDEX_WITH_CODE.test(value) && ARITHMETIC.test(command))
      throw invalid(
        `check: bash's arithmetic could run ${shellWord(head(value, 80))} as code. Compare with test instead.`,
      );
    const name = `OFFSHOOT_VALUE_${Object.keys(env).length + 1}`;
    env[name] = value;
    return `${quote}"$${name}"${quote}`;
  });
  if (shown.includes('\0') || Buffer.byteLength(shown) > MAX_COMMAND_BYTES)
    throw invalid('check: with its values, a command can hold neither a NUL nor more than 120 KB.');
  return { shown, script, env, timeout };
}

export const hasValues = ({ env }: Check): boolean =>
  Object.keys(env).some((name) => name.startsWith('OFFSHOOT_VALUE_'));

/** One check that passes if each of these does, on the answer that goes with it. */
export function allOf(parts: { check: Check; answer: string }[]): Check {
  const unique = parts.filter(({ check }, n) => parts.findIndex((each) => each.check.shown === check.shown) === n);
  const env: Record<string, string> = {};
  const scripts = unique.map(({ check, answer }, n) => {
    env[`OFFSHOOT_ANSWER_${n}`] = head(answer.replaceAll('\0', ''), MAX_COMMAND_BYTES / 3);
    const values = Object.entries(check.env).map(([name, value]) => {
      env[`${name}_${n}`] = value;
      return `${name}=$${name}_${n}\n`;
    });
    return `printf %s "$OFFSHOOT_ANSWER_${n}" | (\n${values.join('')}${check.script}\n)`;
  });
  const timeout = unique.reduce((sum, { check }) => sum + check.timeout, 0);
  return { shown: unique.map(({ check }) => check.shown).join(' && '), script: scripts.join(' &&\n'), env, timeout };
}

type Quote = '' | '"' | "'";

/** The quote that is open at the end of this much of a command. A `$(…)` has quotes of its own. */
function quoteAfter(text: string): Quote {
  const outer: Quote[] = [];
  let quote: Quote = '';
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === quote) quote = '';
    else if (quote === "'") continue;
    else if (char === '\\') at++;
    else if (char === '(' && (!quote || text[at - 1] === '$')) {
      outer.push(quote);
      quote = '';
    } else if (!quote && char === ')') quote = outer.pop() ?? '';
    else if (!quote && (char === '"' || char === "'")) quote = char;
  }
  return quote;
}
