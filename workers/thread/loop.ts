import type { ToolCall, ToolOutput } from '../../src/contract/message.js';

/** Where a child stands. It is read from the child's conversation, so any thread of any host can go on from it. */
export interface Position {
  /** The model's last reply is a final answer. */
  isAnswered: boolean;
  /** The calls of the last reply that have no result yet. */
  pending: ToolCall[];
  /** The tools whose calls in that reply have succeeded. */
  succeeded: string[];
}

export type Wait =
  | { for: 'model' }
  /** The supervisor runs these: commands, MCP calls and the child's own children. */
  | { for: 'calls'; calls: ToolCall[] }
  /** The turn is over. */
  | { for: 'nothing' };

export interface LoopTools {
  runsInSupervisor(name: string): boolean;
  endsTurn(name: string): boolean;
  /** Neighbouring calls of one kind run side by side. Any other call runs alone. */
  kindOf(name: string): 'read' | 'delegation' | undefined;
  /** Never rejects. */
  run(call: ToolCall): Promise<ToolOutput>;
  /** Has the supervisor start these now, so that they run beside the calls in this thread. */
  start(calls: ToolCall[]): void;
  log(call: ToolCall, output: ToolOutput): void;
}

/** What a child with no call to run waits for. */
export const waitWithNoCalls = ({ isAnswered, succeeded }: Position, tools: Pick<LoopTools, 'endsTurn'>): Wait =>
  isAnswered || succeeded.some((name) => tools.endsTurn(name)) ? { for: 'nothing' } : { for: 'model' };

/** The agent loop. It runs until the child has to wait, says what for, and keeps nothing for the next time. */
export async function runLoop(position: Position, tools: LoopTools): Promise<Wait> {
  const { pending, succeeded } = position;
  const endedBy = succeeded.find((name) => tools.endsTurn(name));
  if (endedBy)
    for (const call of pending) tools.log(call, { content: `Not run: ${endedBy} had ended the turn.`, isError: true });
  if (endedBy || pending.length === 0) return waitWithNoCalls(position, tools);

  const [kind, ...kinds] = pending.map(({ name }) => tools.kindOf(name));
  const next = kinds.findIndex((each) => !kind || each !== kind);
  const group = next < 0 ? pending : pending.slice(0, next + 1);
  const elsewhere = group.filter(({ name }) => tools.runsInSupervisor(name));
  const here = group.filter((call) => !elsewhere.includes(call));

  if (here.length > 0 && elsewhere.length > 0) tools.start(elsewhere);
  await Promise.all(here.map(async (call) => tools.log(call, await tools.run(call))));
  if (elsewhere.length > 0) return { for: 'calls', calls: elsewhere };
  return runLoop({ ...position, pending: pending.slice(group.length) }, tools);
}
