import type { Conversation } from '../../src/contract/conversation.js';
import { callsOf, type Message, type ReplyBlock, textOf } from '../../src/contract/message.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import type { ToolDefinition } from '../../src/contract/tool.js';

const MAX_REMINDERS = 2;

export const EMPTY_REMINDER = 'Your reply was empty. Go on with the task, or give your final answer.';

export const isEmpty = (content: readonly ReplyBlock[]): boolean =>
  callsOf(content).length === 0 && !/\S/.test(textOf(content));

/** How a turn ends whose model has stopped calling tools, unless it is to be asked again. */
export function outcomeOfAnswer(
  { messages, data }: Conversation,
  tools: readonly ToolDefinition[],
): TurnOutcome | 'ask again' {
  const turn = messages.slice(data.task);
  const replies = turn.filter((message) => message.role === 'assistant');
  const emptyInARow = replies.length - 1 - replies.findLastIndex(({ content }) => !isEmpty(content));
  if (emptyInARow === 0) return {};
  if (emptyInARow <= MAX_REMINDERS) return 'ask again';
  // A model whose task was to change something may have nothing to add.
  if (hasChangedSomething(turn, tools)) return {};
  return {
    stopReason: 'error',
    diagnostic: `The model gave an empty reply ${emptyInARow} times in a row; reword the task, or try another model.`,
  };
}

const hasChangedSomething = (turn: readonly Message[], tools: readonly ToolDefinition[]): boolean =>
  turn.some(
    (message) =>
      message.role === 'tool' &&
      message.content.some(
        ({ name, isError }) => !isError && tools.some((tool) => tool.name === name && !tool.readOnly),
      ),
  );
