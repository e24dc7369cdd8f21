import { causeOf, type StopCause, type SubagentResult } from '../../contract/result.js';
import { likelyTokens } from '../../models/density.js';
import { isOutOfContext } from '../../scheduler/causes.js';
import { asText } from '../../util/answers.js';
import { oneLine } from '../../util/text.js';
import { inGroups, type Part, sized, tokensIn } from './parts.js';
import { failuresText, finalPrompt, groupPrompt } from './prompts.js';

/** With less room than this, notes would be too short to be of use. */
const MIN_ROOM = 300;
/** A round that leaves more than this share of the text would have to be paid for many times over. */
const ENOUGH_SHORTER = 0.8;

export type Answer = Pick<SubagentResult, 'label' | 'stopReason' | 'output' | 'structured'>;
export type Reply = Pick<SubagentResult, 'stopReason' | 'diagnostic' | 'outage' | 'output'>;

export interface Request {
  label: string;
  prompt: string;
}

export interface Reading {
  task: string;
  answers: Answer[];
  /** The tokens of answers that one request is taken to hold, until the model shows that it holds fewer. */
  room: number;
  /** Has a reader answer each request, side by side. */
  ask(requests: Request[]): Promise<Reply[]>;
}

/** `groups` counts the notes that were written on the way. */
export type Outcome = { groups: number } & ({ output: string } | { cause: StopCause });

/** Has groups of answers replaced by notes until all fit in one request. The same replies always lead to the same requests. */
export async function readInRounds({ task, answers, room: firstRoom, ask }: Reading): Promise<Outcome> {
  const failed = answers.filter(({ stopReason }) => stopReason !== 'completed');
  let parts = answers.flatMap(({ label, stopReason, structured, output }) =>
    stopReason === 'completed'
      ? sized({ tag: 'answer', first: label, last: label, text: asText(structured ?? output) })
      : [],
  );
  let [room, groups] = [Math.max(MIN_ROOM, firstRoom), 0];
  for (;;) {
    const failures = failuresText(failed, room / 4);
    const size = tokensIn(parts) + likelyTokens(failures);
    let tooLarge: { tokens: number; reply: Reply };
    if (size <= room) {
      const [reply] = (await ask([{ label: 'reduce all', prompt: finalPrompt(task, parts, failures) }])) as [Reply];
      const cause = causeOf(reply);
      if (!isOutOfContext(reply)) return cause ? { groups, cause } : { groups, output: reply.output };
      tooLarge = { tokens: size, reply };
    } else {
      const read = await readGroups(task, inGroups(parts, room), room, ask);
      groups += read.filter(({ reply }) => reply?.stopReason === 'completed').length;
      // To go on without a group would pass off a part of the answers as all of them.
      const [cause] = read.flatMap(({ reply }) => (reply && !isOutOfContext(reply) && causeOf(reply)) || []);
      if (cause) return { groups, cause };
      const before = tokensIn(parts);
      parts = read.flatMap(({ group, reply }) => (reply?.stopReason === 'completed' ? notesOn(group, reply) : group));
      const [smallest] = read
        .flatMap(({ group, reply }) => (reply && isOutOfContext(reply) ? { tokens: tokensIn(group), reply } : []))
        .sort((a, b) => a.tokens - b.tokens);
      const isStuck = tokensIn(parts) > Math.max(ENOUGH_SHORTER * before, room - likelyTokens(failures));
      if (!smallest && isStuck) return { groups, cause: NO_SHORTER };
      if (!smallest) continue;
      tooLarge = smallest;
    }
    // By halves, so that a small change in the answers leads to the same room.
    while (room > 0.9 * tooLarge.tokens) room /= 2;
    if (room < MIN_ROOM) return { groups, cause: causeOf(tooLarge.reply) as StopCause };
  }
}

/** The largest group goes first, since a model's context is often smaller than it was taken to be. */
async function readGroups(
  task: string,
  groups: Part[][],
  room: number,
  ask: Reading['ask'],
): Promise<{ group: Part[]; reply: Reply | undefined }[]> {
  const requestFor = (group: Part[]): Request => {
    const { first, last } = rangeOf(group);
    return { label: `reduce ${oneLine(first, 40)} to ${oneLine(last, 40)}`, prompt: groupPrompt(task, group, room) };
  };
  const largest = groups.reduce((most, group) => (tokensIn(group) > tokensIn(most) ? group : most));
  const [trial] = await ask([requestFor(largest)]);
  const others = trial?.stopReason === 'completed' ? groups.filter((group) => group !== largest) : [];
  const replies = new Map((await ask(others.map(requestFor))).map((reply, n) => [others[n], reply]));
  return groups.map((group) => ({ group, reply: group === largest ? trial : replies.get(group) }));
}

const rangeOf = (group: Part[]): Pick<Part, 'first' | 'last'> => ({
  first: group[0]?.first ?? '',
  last: group.at(-1)?.last ?? '',
});

const notesOn = (group: Part[], { output }: Reply): Part => sized({ tag: 'notes', ...rangeOf(group), text: output });

const NO_SHORTER: StopCause = {
  stopReason: 'max-tokens',
  diagnostic:
    "The answers do not fit the model's context, and its notes on them were hardly shorter; ask for less, or reduce with a model that has a larger context.",
};
