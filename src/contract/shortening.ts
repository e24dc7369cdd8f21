import { head } from '../util/text.js';
import { argumentsOf, type Message, type ReplyBlock, type ToolResult } from './message.js';

/** One way of making room in a full context. The log keeps what the model no longer sees. */
export interface Shortening {
  keep: number;
  /** The older steps lose their long tool arguments too. */
  arguments?: boolean;
  /** The steps that are kept have each result cut to this many characters, and lose their long arguments. */
  resultChars?: number;
}

const DROPPED = '[This output was dropped to make room. Call the tool again if you still need it.]';
const DROPPED_ARGUMENT = '[The tool got this argument in full. It was dropped here to make room.]';
const CUT = '\n[The middle of this output was cut to fit your context. Ask for a smaller part if you need it.]\n';
const TOO_LARGE = '[This image or PDF does not fit your context.]';
const LONG_ARGUMENT_CHARS = 300;

/** A result that is cut still has its note, and a little of its start and end. */
export const MIN_RESULT_CHARS = 2 * CUT.length;

/** A message that stays as it is keeps its identity, and so its cached encoding. */
export function shorten(
  messages: readonly Message[],
  { keep, arguments: dropsArguments, resultChars }: Shortening,
): Message[] {
  let steps = 0;
  const shortened = messages.toReversed().map((message): Message => {
    if (message.role === 'user') return message;
    if (message.role === 'tool') steps++;
    const isOld = steps > keep;
    if (!isOld && resultChars === undefined) return message;
    if (message.role === 'assistant') return dropsArguments ? withContent(message, withoutLongArguments) : message;
    return withContent(message, (result: ToolResult) => (isOld ? dropped(result) : cut(result, resultChars as number)));
  });
  return shortened.reverse();
}

function withContent<Block, Holder extends { content: Block[] }>(
  message: Holder,
  change: (block: Block) => Block,
): Holder {
  const content = message.content.map(change);
  return content.every((block, index) => block === message.content[index]) ? message : { ...message, content };
}

function dropped(result: ToolResult): ToolResult {
  const { media, ...text } = result;
  return media || text.content.length > DROPPED.length ? { ...text, content: DROPPED } : result;
}

function cut(result: ToolResult, chars: number): ToolResult {
  const { media, ...text } = result;
  const { content } = result;
  if (media?.some(({ data }) => data.length > chars)) return { ...text, content: TOO_LARGE };
  if (content.length <= chars) return result;
  const room = chars - CUT.length;
  const end = content.slice(content.length - Math.floor(room / 4)).toWellFormed();
  return { ...result, content: head(content, room - end.length) + CUT + end };
}

/** Short arguments, such as a path, stay, so that the model still knows what it did. */
function withoutLongArguments(block: ReplyBlock): ReplyBlock {
  if (block.type !== 'tool-call' || block.arguments.length <= LONG_ARGUMENT_CHARS) return block;
  const isLong = (value: unknown): boolean => JSON.stringify(value).length > LONG_ARGUMENT_CHARS;
  try {
    const entries = Object.entries(argumentsOf(block));
    if (!entries.some(([, value]) => isLong(value))) return block;
    const kept = entries.map(([name, value]) => [name, isLong(value) ? DROPPED_ARGUMENT : value]);
    return { ...block, arguments: JSON.stringify(Object.fromEntries(kept)) };
  } catch {
    return { ...block, arguments: '{}' };
  }
}
