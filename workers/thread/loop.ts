import type { ToolCall, ToolOutput, ToolResult } from '../../src/contract/message.js';

export interface Agent {
  /** One model call on all that has been logged. Gives the calls that it made: none is its final answer. */
  step(): Promise<ToolCall[]>;
  /** Never rejects. It gives nothing for a call that will be answered from elsewhere, later. */
  run(call: ToolCall): Promise<ToolOutput | undefined>;
  endsTurn(call: ToolCall): boolean;
  log(result: ToolResult): void;
}

export type LoopEnd = 'answered' | 'paused';

/** The agent loop. It keeps nothing between steps, so any thread can pick it up from the calls that are pending. */
export async function runLoop(agent: Agent, pending: ToolCall[]): Promise<LoopEnd> {
  for (let calls = pending; ; ) {
    const end = await runCalls(agent, calls);
    if (end) return end;
    calls = await agent.step();
    if (calls.length === 0) return 'answered';
  }
}

/** Calls run side by side, except that one which may end the turn waits for those before it, and holds up the rest. */
async function runCalls(agent: Agent, calls: ToolCall[]): Promise<LoopEnd | undefined> {
  const log = ({ id, name }: ToolCall, output: ToolOutput): void => agent.log({ callId: id, name, ...output });
  const run = async (call: ToolCall): Promise<ToolOutput | undefined> => {
    const output = await agent.run(call);
    if (output) log(call, output);
    return output;
  };

  const barrier = calls.findIndex((call) => agent.endsTurn(call));
  const outputs = await Promise.all((barrier < 0 ? calls : calls.slice(0, barrier)).map(run));
  if (outputs.includes(undefined)) return 'paused';
  const [last, ...rest] = barrier < 0 ? [] : calls.slice(barrier);
  if (!last) return undefined;
  if ((await run(last))?.isError) return runCalls(agent, rest);
  for (const call of rest) log(call, { content: `Not run: ${last.name} had ended the turn.`, isError: true });
  return 'answered';
}
