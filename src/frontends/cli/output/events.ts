import type { LoggedEvent } from '../../../contract/log.js';
import type { InputBlock, ReplyBlock } from '../../../contract/message.js';
import { describeUse } from '../../../contract/network.js';
import { awaitedText, describeAnswer } from '../../../contract/question-text.js';
import { describeArtifact } from '../../../contract/result.js';
import { answerText } from './results.js';
import { counted, indent, lookOf, oneLine, painterFor, type Style, spent, terminalSafe } from './text.js';

const TOOL_OUTPUT_LINES = 12;
const paint = painterFor(process.stdout);

type Entry = [style: Style, title: string, body?: string];

export function eventText(event: LoggedEvent): string {
  const [style, title, body = ''] = entryOf(event) ?? [];
  if (!style || !title) return '';
  const time = new Date(event.at).toTimeString().slice(0, 8);
  const text = terminalSafe(body).trimEnd();
  return `${paint('dim', time)} ${paint(style, oneLine(title, 400))}\n${text && `${indent(text)}\n`}`;
}

function entryOf(event: LoggedEvent): Entry | undefined {
  switch (event.type) {
    case 'descriptor': {
      const { label, id, mode, delegationDepth, profile } = event.descriptor;
      const facts = [
        id,
        profile.route[0]?.provider,
        profile.agent,
        mode,
        `depth ${delegationDepth}`,
        profile.policy.sandbox,
      ];
      return ['bold', `${oneLine(label)} (${facts.filter(Boolean).join(' · ')})`];
    }
    case 'seed':
      return ['dim', `inherits ${counted(event.messages.length, 'message')}`];
    case 'mail':
      return ['dim', `a ${event.mail.kind} arrives${'from' in event.mail ? ` from ${event.mail.from}` : ''}`];
    case 'input':
    case 'reused':
      return ['cyan', 'input', blocksText(event.content)];
    case 'earlier-tasks':
      return ['cyan', 'the tasks that it comes after have completed', blocksText(event.content).trim()];
    case 'reply':
      return ['magenta', ['reply', ...(event.usage ? spent(event.usage) : [])].join(' · '), blocksText(event.content)];
    case 'tool-result': {
      const { name, content, isError } = event.result;
      return [isError ? 'red' : 'blue', `${name} ${isError ? 'failed' : 'returned'}`, shortened(content)];
    }
    case 'print':
      return ['dim', 'printed', shortened(event.text)];
    case 'artifact':
      return ['dim', `changed ${describeArtifact(event.artifact)}`];
    case 'network':
      return [event.use.type === 'refused' ? 'red' : 'dim', describeUse(event.use)];
    case 'login':
      return ['dim', `bills ${event.login.name}`];
    case 'structured':
      return ['magenta', 'structured output', JSON.stringify(event.value, null, 2)];
    case 'briefed':
      return ['cyan', 'is told of its check', shortened(event.text)];
    case 'checked':
      return [
        event.passed ? 'green' : 'red',
        `the check ${event.passed ? 'passed' : 'failed'} in round ${event.rounds}`,
        shortened(event.output),
      ];
    case 'state':
      return ['dim', event.state];
    case 'awaits':
      return ['yellow', `waits for ${awaitedText(event.wait.for)}`];
    case 'waited':
      return event.answers && ['cyan', 'the user answered', event.answers.map(describeAnswer).join('\n')];
    case 'told':
      return ['cyan', 'is corrected', blocksText(event.content).trim()];
    case 'shared':
      return ['dim', 'its siblings begin with the same text, which is cached'];
    case 'shortened':
      return ['yellow', 'the context was full, so tool output was shortened'];
    case 'summary':
      return ['yellow', 'the context was full, so the work so far was summarised', event.text];
    case 'fallback':
      return [
        'yellow',
        `${event.failed.provider} failed, so the next provider takes over`,
        event.failed.diagnostic ?? '',
      ];
    case 'retry':
      return ['yellow', event.goesOn ? 'a new attempt, which goes on from here' : 'a new attempt, from the start'];
    case 'result': {
      const { stopReason, diagnostic, usage } = event.result;
      const { mark, style } = lookOf(stopReason);
      if (event.result.reused) {
        const { reusedFrom } = event.result;
        return [
          style,
          `${mark} ${stopReason} · reused${reusedFrom ? ` from the run ${reusedFrom.run} (${reusedFrom.id})` : ''}`,
          answerText(event.result),
        ];
      }
      return [
        style,
        [`${mark} ${stopReason}`, counted(usage.steps, 'step'), ...spent(usage)].join(' · '),
        diagnostic ?? '',
      ];
    }
    default:
      return undefined;
  }
}

function blocksText(blocks: (InputBlock | ReplyBlock)[]): string {
  return blocks
    .map((block) => {
      if (block.type === 'text') return block.text;
      if ('mediaType' in block) return `[${block.mediaType}]`;
      return block.type === 'reasoning'
        ? `(thinks) ${oneLine(block.text)}`
        : `→ ${block.name} ${oneLine(block.arguments, 400)}`;
    })
    .join('\n');
}

function shortened(text: string): string {
  const lines = text.trimEnd().split('\n');
  const shown = lines.slice(0, TOOL_OUTPUT_LINES).map((line) => (line.length > 400 ? `${line.slice(0, 400)}…` : line));
  const more = lines.length - shown.length;
  return [...shown, ...(more > 0 ? [`… ${counted(more, 'more line')} (--json shows all)`] : [])].join('\n');
}
