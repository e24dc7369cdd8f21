import type { ToolCall, ToolResult } from '../../src/contract/message.js';
import { oneLine } from '../../src/util/text.js';
import type { Advice } from './position.js';

/** Checking something a few times is normal. */
const TOLD_FROM = 4;
/** How many steps a child has to heed that. */
const MAX_TOLD_STEPS = 12;

const WAITING_TOOL = /(^|[_-])(sleep|wait|poll)|(Sleep|Wait|Poll)/;
const WAITING_COMMAND = /\b(sleep|wait|watch)\b/;

/** `job_output` fails only where there is nothing to wait for. */
const waitsOnPurpose = ({ name, arguments: args }: ToolCall, { isError }: ToolResult): boolean =>
  (name === 'job_output' && !isError) || WAITING_TOOL.test(name) || (name === 'bash' && WAITING_COMMAND.test(args));

/** Notices a child that goes round in a circle: the same calls with the same results, and nothing new between them. */
export class Repeats {
  /** Each call's last result, how many steps in a row have had it, and the last of those steps. */
  private readonly seen = new Map<string, { content: string; times: number; step: number }>();
  private step = 0;
  private lastNewStep = 0;
  private toldSteps = 0;
  /** In the step in hand. */
  private repeated: { call: ToolCall; times: number } | undefined;

  add(call: ToolCall, result: ToolResult): void {
    const { content } = result;
    const key = `${call.name} ${call.arguments}`;
    const earlier = this.seen.get(key);
    if (earlier?.content !== content || waitsOnPurpose(call, result)) {
      this.seen.set(key, { content, times: 1, step: this.step });
      this.lastNewStep = this.step;
      return;
    }
    if (earlier.step < this.lastNewStep) earlier.times = 1;
    else if (earlier.step < this.step) earlier.times++;
    earlier.step = this.step;
    if (earlier.times >= TOLD_FROM) this.repeated = { call, times: earlier.times };
  }

  advice(): Advice | undefined {
    const { repeated } = this;
    const gotSomethingNew = this.lastNewStep === this.step++;
    this.repeated = undefined;
    if (gotSomethingNew) this.toldSteps = 0;
    if (gotSomethingNew || !repeated) return undefined;
    const call = `${repeated.call.name} ${oneLine(repeated.call.arguments, 120)}`;
    if (++this.toldSteps === MAX_TOLD_STEPS) {
      return {
        giveUp: `It kept repeating the same call with the same result (${call}), although it was told so; check that tool, or reword the task.`,
      };
    }
    return {
      reminder: `You have made the same call (${call}) ${repeated.times} times, with the same result. Do something else, or give your final answer. If you keep repeating it, you will be stopped.`,
    };
  }
}
