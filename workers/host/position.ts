import type { Conversation } from '../../src/contract/conversation.js';
import { callsOf, type Message, textOf } from '../../src/contract/message.js';
import { EMPTY_REPLY } from '../../src/contract/result.js';
import type { ToolDefinition } from '../../src/contract/tool.js';
import type { Position } from '../thread/loop.js';

const MAX_EMPTY_REPLIES = 3;

/** What a model that is getting nowhere is told before its next step, or why it is given no more steps. */
export type Advice = { reminder: string } | { giveUp: string };

export function positionOf(conversation: Conversation, tools: readonly ToolDefinition[]): Position {
  const { messages, pending, data } = conversation;
  const last = messages.at(-1);
  const results = last?.role === 'tool' ? last.content : data.results;
  const empty = emptyReplies(conversation);
  // A model whose task was to change something may have nothing to add.
  const mayBeEmpty = empty >= MAX_EMPTY_REPLIES && hasChangedSomething(messages.slice(data.task), tools);
  return {
    isAnswered: conversation.answered && (empty === 0 || mayBeEmpty),
    pending,
    succeeded: results.flatMap(({ name, isError }) => (isError ? [] : name)),
  };
}

export function afterEmptyReply(conversation: Conversation): Advice | undefined {
  const empty = emptyReplies(conversation);
  if (empty === 0) return undefined;
  return empty < MAX_EMPTY_REPLIES
    ? { reminder: 'Your reply was empty. Go on with the task, or give your final answer.' }
    : { giveUp: `${EMPTY_REPLY} ${empty} times in a row; reword the task, or try another model.` };
}

function emptyReplies({ messages, data, answered }: Conversation): number {
  if (!answered) return 0;
  const replies = messages.slice(data.task).filter((message) => message.role === 'assistant');
  return (
    replies.length -
    1 -
    replies.findLastIndex(({ content }) => callsOf(content).length > 0 || /\S/.test(textOf(content)))
  );
}

const hasChangedSomething = (turn: readonly Message[], tools: readonly ToolDefinition[]): boolean =>
  turn.some(
    (message) =>
      message.role === 'tool' &&
      message.content.some(
        ({ name, isError }) => !isError && tools.some((tool) => tool.name === name && !tool.readOnly),
      ),
  );
