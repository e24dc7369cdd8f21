// How the command line and the dashboard's page word waits and answers. It loads no schema, so a page can have it.
import type { Answer, LongWait, Told } from './question.js';

const AWAITED: Record<LongWait['for'], string> = { answer: 'an answer', approval: 'approval', batch: 'a batch' };

export const awaitedText = (what: LongWait['for']): string => AWAITED[what];

/** A person decides by this, so nothing is cut, and a character that a screen would hide or obey is spelt out. */
export const argumentsText = (args: object): string =>
  JSON.stringify(args).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

export const describeAnswer = (answer: Answer): string =>
  typeof answer === 'string'
    ? answer
    : `${answer.allow ? 'allowed' : 'denied'}${answer.always ? ', always' : ''}${answer.reason ? `: ${answer.reason}` : ''}`;

export function describeTold({ told, ended, missed }: Told): string {
  const unreached = missed > 0 ? `, and ${missed} cannot take a message while at work` : '';
  return `Told ${told} ${told === 1 ? 'child' : 'children'}. ${ended} had already ended${unreached}.`;
}
