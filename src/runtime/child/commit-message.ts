// What a commit says of the task whose edits it has.
import { stripVTControlCharacters } from 'node:util';
import { problemsText } from '../../contract/fix.js';
import { type InputBlock, textOf } from '../../contract/message.js';
import { escapeRegExp, head, oneLine } from '../../util/text.js';
import { answerOf, type ChildStatus } from './status.js';

const MAX_SUBJECT = 72;
const MAX_TITLE = 200;
const MAX_LABEL = 100;
const MAX_QUOTED = 20_000;

/** Enough of a child to write a commit's message, once its files are known. */
export interface TaskAccount {
  /** Empty if it is only the start of the prompt. */
  label: string;
  /** In place of the prompt, as a subject. */
  title?: string;
  isRevision: boolean;
  turns: { asked: string; answer: string }[];
}

/** An attached document is no part of the task's words, and may not be meant for the repository. */
const wordsOf = (blocks: InputBlock[]): string =>
  textOf(
    blocks.filter(
      (block) => block.type === 'text' && !/^(<attachment name=|\n\nYour task comes after)/.test(block.text),
    ),
    '\n\n',
  );

/** Of its first turn and its latest. */
export function taskAccountOf(status: ChildStatus): TaskAccount {
  const { descriptor, prompt, task, turn, results } = status;
  const [first] = results;
  const { fixes, shown = '' } = descriptor.check ?? {};
  // A fix begins with a paragraph of instructions that all have.
  const opening = wordsOf(prompt).replace(fixes ? /^.*\n\n/ : '', '');
  const latest = { asked: turn > 1 ? wordsOf(task) : opening, answer: answerOf(status) || first?.output || '' };
  const turns = turn > 1 ? [{ asked: opening, answer: first?.output ?? '' }, latest] : [latest];
  const label = plain(descriptor.label).replace(/\s+/g, ' ');
  const isName = !label.endsWith('…') && label.length <= MAX_LABEL && label !== oneLine(turns[0]?.asked ?? '', 60);
  const title = fixes && plain(fixes.file ? `Fix ${problemsText(fixes.count)} in ${fixes.file}` : `Make ${shown} pass`);
  return { label: isName ? label : '', title, isRevision: false, turns };
}

/** For a commit that has only the edits of the latest turn. */
export const ofLatestTurn = (account: TaskAccount): TaskAccount =>
  account.turns.length > 1 ? { label: account.label, isRevision: true, turns: account.turns.slice(-1) } : account;

/** The whole prompt if that fits, and otherwise the task's label and the files that it changed. */
export function subjectOf({ label, title, isRevision, turns }: TaskAccount, files: string[]): string {
  const asked = title ?? plain(turns[0]?.asked ?? '');
  const says = (words: string): boolean => new RegExp(`(?<!\\w)${escapeRegExp(label)}(?!\\w)`).test(words);
  const named = (words: string): string => (label && !says(words) ? `${label}: ${words}` : words);
  if (asked && !asked.includes('\n') && named(asked).length <= (title ? MAX_TITLE : MAX_SUBJECT)) return named(asked);
  const file = oneLine(plain(files.includes(label) ? label : (files[0] ?? 'its files')), 200);
  const more = files.length > 1 ? ` and ${files.length - 1} more ${files.length > 2 ? 'files' : 'file'}` : '';
  return named(`${isRevision ? 'Revise' : 'Edit'} ${file}${more}`);
}

/** Indented, so that no line of a prompt or an answer can pass for a trailer. */
export function bodyOf({ turns }: TaskAccount): string {
  const quote = (heading: string, text: string): string[] => {
    const whole = plain(text);
    const shown = whole.length > MAX_QUOTED ? `${head(whole, MAX_QUOTED)}\n[The rest is left out.]` : whole;
    return shown ? [`${heading}:\n${shown.replace(/^(?=.)/gm, '  ')}`] : [];
  };
  return turns
    .flatMap(({ asked, answer }, n) => [...quote(n === 0 ? 'Task' : 'Then', asked), ...quote('Answer', answer)])
    .join('\n\n');
}

/** With nothing that a terminal or a CI service would act on. */
const plain = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .replace(/\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]/gi, '($1)')
    .trim();
