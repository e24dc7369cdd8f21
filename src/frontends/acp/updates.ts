import { resolve } from 'node:path';
import type { SessionUpdate, ToolKind } from '@agentclientprotocol/sdk';
import { toAcpContent } from '../../contract/acp-extensions.js';
import type { LoggedEvent } from '../../contract/log.js';
import { argumentsOf, type ToolCall, type ToolResult } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import { attempt } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';

const KINDS: Record<string, ToolKind> = {
  read_file: 'read',
  glob: 'search',
  grep: 'search',
  write_file: 'edit',
  edit_file: 'edit',
  bash: 'execute',
};

export const textUpdate = (text: string, messageId?: string): SessionUpdate => ({
  sessionUpdate: 'agent_message_chunk',
  content: { type: 'text', text },
  messageId,
});

/** A call's id is unique only within its step, and ACP wants one that is unique in the session: hence `step`. */
export function callUpdate(step: string, call: Omit<ToolCall, 'type'>, cwd: string): SessionUpdate {
  const { id, name } = call;
  const args = attempt(() => argumentsOf({ type: 'tool-call', ...call })) ?? { unparsed: call.arguments };
  const subject = ['description', 'command', 'pattern', 'path'].map((key) => args[key]).find(isText);
  const path = isText(args.path) && name in KINDS ? resolve(cwd, args.path) : undefined;
  return {
    sessionUpdate: 'tool_call',
    toolCallId: `${step}/${id}`,
    name,
    title: subject ? `${name} ${oneLine(subject, 100)}` : name,
    kind: KINDS[name] ?? 'other',
    status: 'in_progress',
    rawInput: args,
    ...(path && { locations: [{ path }] }),
  };
}

export const resultUpdate = (step: string, { callId, content, isError }: ToolResult): SessionUpdate =>
  ended(`${step}/${callId}`, content, isError ?? false);

/** An editor has no view of subagents, so each is shown as a call. */
export const subagentStarted = (id: string, label: string): SessionUpdate => ({
  sessionUpdate: 'tool_call',
  toolCallId: id,
  title: `Subagent: ${oneLine(label, 100)}`,
  kind: 'think',
  status: 'in_progress',
});

export const subagentEnded = (id: string, { stopReason, diagnostic, output }: SubagentResult): SessionUpdate =>
  ended(id, [diagnostic, output].filter(Boolean).join('\n\n'), stopReason !== 'completed');

export const ended = (toolCallId: string, text: string, failed: boolean): SessionUpdate => ({
  sessionUpdate: 'tool_call_update',
  toolCallId,
  status: failed ? 'failed' : 'completed',
  content: [{ type: 'content', content: { type: 'text', text } }],
});

export function* replay(history: LoggedEvent[], cwd: string): Generator<SessionUpdate> {
  const messages = new Map<string, Extract<LoggedEvent, { type: 'input' }>['content']>();
  const steps = new Map<string, string>();
  let isFirst = true;
  for (const event of history) {
    if (event.type === 'mail' && event.mail.kind === 'message') messages.set(event.mail.id, event.mail.content);
    if (event.type === 'tool-result') yield resultUpdate(steps.get(event.result.callId) ?? '', event.result);
    if (event.type === 'input') {
      // Notices from subagents come as input too, but the user never typed them.
      const typed = isFirst ? event.content : (event.mailIds ?? []).flatMap((id) => messages.get(id) ?? []);
      isFirst = false;
      for (const block of typed) yield { sessionUpdate: 'user_message_chunk', content: toAcpContent(block) };
    }
    for (const block of event.type === 'reply' ? event.content : []) {
      if (block.type === 'text') yield textUpdate(block.text, String(event.seq));
      if (block.type !== 'tool-call') continue;
      steps.set(block.id, String(event.seq));
      yield callUpdate(String(event.seq), block, cwd);
    }
  }
}

const isText = (value: unknown): value is string => typeof value === 'string';
