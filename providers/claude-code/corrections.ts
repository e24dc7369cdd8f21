// A message on Claude Code's input may join its turn or start another, and we could not tell which. A hook's context
// always goes with the tool's result, and so into the very next request.
import { type Deferred, deferred } from '../../src/util/deferred.js';
import type { ToolUse } from './protocol.js';

export const AFTER_TOOL = 'after-tool';

const callback = [{ hookCallbackIds: [AFTER_TOOL] }];
export const AFTER_TOOL_HOOKS = { PostToolUse: callback, PostToolUseFailure: callback };

export class Corrections {
  private waiting: { text(): string; taken: Deferred<void> } | undefined;

  send(text: () => string): Promise<void> {
    this.waiting = { text, taken: deferred() };
    return this.waiting.taken.promise;
  }

  /** The response to the hook. A call of one of Claude Code's own subagents would take it to that subagent alone. */
  afterTool({ hook_event_name: hookEventName, agent_id: subagent }: ToolUse): object {
    const { waiting } = this;
    if (!waiting || subagent) return {};
    this.waiting = undefined;
    waiting.taken.resolve();
    return { hookSpecificOutput: { hookEventName, additionalContext: waiting.text() } };
  }
}
