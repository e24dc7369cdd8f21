import { attempt } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';

/** A class, and the parts of a pattern outside one. What none of the others matches is a single character. */
const ESCAPE = String.raw`\\(?:[pPxu]\{[^}]*\}|[pP]\w|x\w\w|u\w{4}|k<\w+>|.)`;
const CLASS = String.raw`\[\^?(?:\[:\w+:\]|\\.|[^\]\\])*\]?`;
const GROUP = String.raw`\(\?(?:P?<\w+>|P=\w+\)|#[^)]*\)|>)`;
const QUANTIFIER = String.raw`(?:[*+?]|\{\d+(?:,\d*)?\}|\{,\d+\})[+?]?`;
const TOKEN = new RegExp(`${ESCAPE}|${CLASS}|${GROUP}|${QUANTIFIER}|.`, 'gsu');
const CLASS_TOKEN = new RegExp(String.raw`${ESCAPE}|\[:\w+:\]|.`, 'gsu');

const POSIX_CLASSES: Record<string, string> = {
  '[:alnum:]': 'a-zA-Z0-9',
  '[:alpha:]': 'a-zA-Z',
  '[:ascii:]': '\\x00-\\x7f',
  '[:blank:]': ' \\t',
  '[:cntrl:]': '\\x00-\\x1f\\x7f',
  '[:digit:]': '0-9',
  '[:graph:]': '!-~',
  '[:lower:]': 'a-z',
  '[:print:]': ' -~',
  '[:punct:]': '!-/:-@\\[-`{-~',
  '[:space:]': '\\s',
  '[:upper:]': 'A-Z',
  '[:word:]': '\\w',
  '[:xdigit:]': '0-9a-fA-F',
};

const SPELLINGS: Record<string, string> = {
  '\\A': '^',
  '\\Z': '$',
  '\\z': '$',
  '(?>': '(?:',
  '{': '\\{',
  '}': '\\}',
  ']': '\\]',
};

/** What each inline flag changes, besides the case of letters. */
const FLAG_SPELLINGS: Record<string, Record<string, string>> = {
  s: { '.': '[^]' },
  m: { '^': '(?<=^|\\n)', $: '(?=$|\\n)' },
};

/**
 * A pattern that is valid under the unicode flag, as JSON Schema wants. One that was written without that flag, or
 * for Python or PCRE, is respelled. Throws for one that has no plain counterpart.
 */
export function toUnicodePattern(pattern: string): string {
  if (isValid(pattern)) return pattern;
  const [, start = '', flags = '', rest = ''] = /^(\^?)(?:\(\?([imsu]+)\))?(.*)$/s.exec(pattern) ?? [];
  const spellings = Object.assign({}, SPELLINGS, ...[...flags].map((flag) => FLAG_SPELLINGS[flag]));
  const respelled = (start + rest).replace(TOKEN, (token) => spellings[token] ?? respell(token, flags.includes('i')));
  if (isValid(respelled)) return respelled;
  throw new Error(
    `the pattern ${JSON.stringify(oneLine(pattern, 200))} is not a regular expression that JavaScript can run`,
  );
}

export const isPattern = (text: string): boolean => isValid(text) || isValid(text, '');

const isValid = (pattern: string, flags = 'u'): boolean => attempt(() => RegExp(pattern, flags)) !== undefined;

function respell(token: string, ignoresCase: boolean): string {
  if (token.startsWith('\\')) return respellEscape(token);
  if (token.startsWith('[') && token.endsWith(']')) return respellClass(token, ignoresCase);
  if (token.startsWith('(?#')) return '';
  if (token.startsWith('(?P=')) return `\\k<${token.slice(4, -1)}>`;
  if (token.startsWith('(?P<')) return `(?${token.slice(3)}`;
  // A possessive quantifier becomes a greedy one, which matches all that it did.
  if (/^[*+?{]/.test(token)) return token.replace('{,', '{0,').replace(/(?<=.)\+$/, '');
  const cases = new Set([token, token.toLowerCase(), token.toUpperCase()].filter((each) => each.length === 1));
  return ignoresCase && cases.size > 1 ? `[${[...cases].join('')}]` : token;
}

function respellEscape(token: string): string {
  const [, kind, name] = /^\\([pP])\{?([^}]+)/.exec(token) ?? [];
  if (name) return isValid(`\\p{${name}}`) ? `\\${kind}{${name}}` : `\\${kind}{Script=${name}}`;
  if (token.startsWith('\\x{')) return `\\u${token.slice(2)}`;
  // A backslash before a letter or a digit has a meaning. Before anything else, it is only caution.
  return /^\\[a-z\d]/i.test(token) || isValid(token) ? token : token.slice(1);
}

function respellClass(token: string, ignoresCase: boolean): string {
  const opening = token.startsWith('[^') ? '[^' : '[';
  const parts = token.slice(opening.length, -1).match(CLASS_TOKEN) ?? [];
  const isSet = (part = ''): boolean => /^(\\[dswp]|\[:)/i.test(part);
  const members = parts
    .map((part, at) => {
      // A hyphen beside a set such as `\w` cannot make a range.
      const isHyphen = part === '-' && (isSet(parts[at - 1]) || isSet(parts[at + 1]) || !parts[at + 1] || at === 0);
      if (isHyphen || part === '\\-') return '\\-';
      return part.startsWith('\\') ? respellEscape(part) : (POSIX_CLASSES[part] ?? part);
    })
    .join('');
  return `${opening}${members}${ignoresCase ? otherCases(members) : ''}]`;
}

const CASED_LETTERS = /\p{LC}/gu;
/** Latin, Greek and Cyrillic. */
const ALPHABETS_END = 0x530;

/** The letters that a class lacks, but has in another case. */
function otherCases(members: string): string {
  if (!isValid(`[${members}]`)) return '';
  const member = RegExp(`[${members}]`, 'u');
  const has = (letter: string): boolean => letter.length === 1 && member.test(letter);
  const letters = String.fromCharCode(...Array(ALPHABETS_END).keys()).match(CASED_LETTERS) ?? [];
  return letters.filter((letter) => !has(letter) && (has(letter.toLowerCase()) || has(letter.toUpperCase()))).join('');
}
