import type { ToolCall, ToolResult } from '../../src/contract/message.js';
import { oneLine } from '../../src/contract/text.js';

/** Checking something a few times is normal. */
const TOLD_FROM = 4;
/** How many steps a child has to heed that. */
const MAX_TOLD_STEPS = 12;

const WAITING_TOOL = /^job_output$|(^|[_-])(sleep|wait|poll)|(Sleep|Wait|Poll)/;
const WAITING_COMMAND = /\b(sleep|wait|watch)\b/;

const waitsOnPurpose = ({ name, arguments: args }: ToolCall): boolean =>
  WAITING_TOOL.test(name) || (name === 'bash' && WAITING_COMMAND.test(args));

/** Notices a child that goes round in a circle: the same calls with the same results, and nothing new between them. */
export class Repeats {
  /** Each call's last result, how many steps in a row have had it, and the last of those steps. */
  private readonly seen = new Map<string, { content: string; times: number; step: number }>();
  private step = 0;
  private lastNewStep = 0;
  private readonly toldSteps = new Set<number>();
  private repeated: ToolCall | undefined;

  /** Gives the result that the model is to see. */
  check(call: ToolCall, result: ToolResult): ToolResult {
    const key = `${call.name} ${call.arguments}`;
    const earlier = this.seen.get(key);
    if (earlier?.content !== result.content || waitsOnPurpose(call)) {
      this.seen.set(key, { content: result.content, times: 1, step: this.step });
      this.lastNewStep = this.step;
      this.toldSteps.clear();
      return result;
    }
    if (earlier.step < this.lastNewStep) earlier.times = 1;
    else if (earlier.step < this.step) earlier.times++;
    earlier.step = this.step;
    if (earlier.times < TOLD_FROM) return result;
    this.toldSteps.add(this.step);
    this.repeated = call;
    const note =
      `[You have made this same call ${earlier.times} times, with the same result. Do something else, or give your ` +
      'final answer. If you keep repeating it, you will be stopped.]';
    return { ...result, content: `${result.content}\n\n${note}` };
  }

  /** Called before each step. Gives the diagnostic, if the child is to be stopped instead. */
  nextStep(): string | undefined {
    this.step++;
    if (!this.repeated || this.toldSteps.size < MAX_TOLD_STEPS) return undefined;
    const { name, arguments: args } = this.repeated;
    return (
      `It kept repeating the same call with the same result (${name} ${oneLine(args, 120)}), although it was told so; ` +
      'check that tool, or reword the task.'
    );
  }
}
