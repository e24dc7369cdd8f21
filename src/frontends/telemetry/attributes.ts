// Names follow OpenTelemetry's GenAI semantic conventions. What those have no name for is under `offshoot.`.
import type { Attributes } from '@opentelemetry/api';
import type { ChildRef } from '../../contract/events.js';
import type { LoggedEvent } from '../../contract/log.js';
import { textOf } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import type { Usage } from '../../contract/usage.js';

export const spanName = (operation: string, subject: string | undefined): string =>
  subject ? `${operation} ${subject}` : operation;

export const modelAttributes = (operation: string, { id, provider, vendor, model }: ChildRef): Attributes => ({
  'gen_ai.operation.name': operation,
  'gen_ai.provider.name': vendor ?? provider,
  'gen_ai.request.model': model,
  'gen_ai.conversation.id': id,
});

export const childAttributes = (child: ChildRef): Attributes => ({
  ...modelAttributes('invoke_agent', child),
  'gen_ai.agent.name': child.agent,
  'offshoot.run': child.run,
  'offshoot.depth': child.depth,
  'offshoot.provider': child.provider,
});

export const toolAttributes = (name: string, callId: string): Attributes => ({
  'gen_ai.operation.name': 'execute_tool',
  'gen_ai.tool.name': name,
  'gen_ai.tool.call.id': callId,
  'gen_ai.tool.type': 'function',
});

export const usageAttributes = (usage: Usage): Attributes => ({
  'gen_ai.usage.input_tokens': usage.inputTokens,
  'gen_ai.usage.output_tokens': usage.outputTokens,
  'gen_ai.usage.cache_read.input_tokens': usage.cachedTokens,
  'offshoot.usage.cost': usage.cost,
  'offshoot.usage.estimated': usage.estimated,
});

export function inputAttributes(log: LoggedEvent[]): Attributes {
  const content = textOf(log.findLast((event) => event.type === 'input')?.content ?? [], '\n\n');
  return { 'gen_ai.input.messages': JSON.stringify([{ role: 'user', parts: [{ type: 'text', content }] }]) };
}

/** A label is by default the start of the prompt, and a diagnostic may quote it, so both count as content. */
export const outputAttributes = ({ label, output, stopReason, diagnostic }: SubagentResult): Attributes => ({
  'gen_ai.output.messages': JSON.stringify([
    {
      role: 'assistant',
      parts: [{ type: 'text', content: output }],
      finish_reason: stopReason === 'completed' ? 'stop' : stopReason,
    },
  ]),
  'offshoot.label': label,
  'offshoot.diagnostic': diagnostic ?? undefined,
});
