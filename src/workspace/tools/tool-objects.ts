import { invalid } from '../../contract/errors.js';
import { argumentsOf, type ToolCall, type ToolOutput } from '../../contract/message.js';
import type { AnyTool, ToolContext, ToolDefinition } from '../../contract/tool.js';
import { messageOf } from '../../util/errors.js';
import { toContent } from './content.js';
import { TOOL_NAMES } from './definitions.js';
import { checkTool, describeTool, runUserTool, wantsApproval } from './user-tool.js';

/** The tools that a program gave as objects. They may close over anything, so they run in its own thread. */
export class ToolObjects {
  readonly definitions: ToolDefinition[];

  constructor(private readonly tools: AnyTool[]) {
    try {
      tools.forEach(checkTool);
    } catch (error) {
      throw invalid(`tools: ${messageOf(error)}.`);
    }
    this.definitions = tools.map(describeTool);
    const twice = [...TOOL_NAMES, ...tools.map(({ name }) => name)].find(
      (name, index, all) => all.indexOf(name) < index,
    );
    if (twice) throw nameTaken(twice);
  }

  find(name: string): ((args: Record<string, unknown>, context: ToolContext) => Promise<ToolOutput>) | undefined {
    const tool = this.tools.find((each) => each.name === name);
    return tool && (async (args, context) => ({ content: toContent(await runUserTool(tool, args, context)) }));
  }

  async wantsApproval(call: ToolCall, context: ToolContext): Promise<boolean> {
    const tool = this.tools.find(({ name }) => name === call.name);
    return tool?.needsApproval ? wantsApproval(tool, argumentsOf(call), context) : false;
  }
}

export const nameTaken = (name: string): Error =>
  invalid(`tools: the name "${name}" is taken, by a built-in tool or another of yours; rename it.`);
