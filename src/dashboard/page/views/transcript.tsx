import { useSignal } from '@preact/signals';
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { LoggedEvent } from '../../../contract/log.js';
import type { InputBlock, ToolCall, ToolResult } from '../../../contract/message.js';
import { describeArtifact } from '../../../contract/result.js';
import { head, oneLine } from '../../../contract/text.js';
import { count, duration } from '../format.js';
import type { Log } from './use-log.js';

const SHOWN_CHARS = 4000;
/** Arguments this short fit in the line of their call. */
const SUMMARY_CHARS = 24;
const STICKY_PX = 40;

/** Whatever a model or a tool wrote goes into text nodes, and nowhere else. */
export function Transcript({ log: { events, streaming }, isRunning }: { log: Log; isRunning: boolean }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const entries = useMemo(() => entriesOf(events), [events]);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [entries, streaming]);
  return (
    <div
      ref={box}
      class="transcript"
      role="log"
      aria-label="Transcript"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < STICKY_PX;
      }}
    >
      {entries}
      {isRunning && <p class="text streaming">{streaming}</p>}
    </div>
  );
}

function entriesOf(events: LoggedEvent[]): ComponentChildren[] {
  // A call's id is unique only within its step, so each result goes to the latest call with that id.
  const latest = new Map<string, ToolCall>();
  const results = new Map<ToolCall | undefined, Answer>();
  for (const event of events) {
    if (event.type === 'tool-result') results.set(latest.get(event.result.callId), event);
    if (event.type !== 'reply') continue;
    for (const block of event.content) if (block.type === 'tool-call') latest.set(block.id, block);
  }
  const taken = new Set(events.flatMap((event) => (event.type === 'input' ? (event.mailIds ?? []) : [])));
  return events.map((event) => entryOf(event, results, taken));
}

type Answer = { result: ToolResult; at: number };

function entryOf(
  event: LoggedEvent,
  results: Map<ToolCall | undefined, Answer>,
  taken: Set<string>,
): ComponentChildren {
  switch (event.type) {
    case 'descriptor':
      return event.descriptor.seedLength > 0 && <Aside>Forked from its parent's conversation</Aside>;
    case 'seed':
      return <Aside>Forked from {count(event.messages.length)} earlier messages</Aside>;
    case 'input':
      return <Text class="input" text={inputText(event.content)} />;
    case 'mail': {
      const { mail } = event;
      return (
        mail.kind === 'message' && !taken.has(mail.id) && <Text class="input unread" text={inputText(mail.content)} />
      );
    }
    case 'reply':
      return event.content.map((block, index) => {
        if (block.type === 'tool-call')
          return <Call key={index} call={block} at={event.at} answer={results.get(block)} />;
        return (
          block.text.trim() && <Text key={index} class={block.type === 'text' ? '' : 'reasoning'} text={block.text} />
        );
      });
    case 'print':
      return <Text class="printed" text={event.text} />;
    case 'structured':
      return <Text class="printed" text={JSON.stringify(event.value, null, 2)} />;
    case 'artifact':
      return <Aside>Changed {describeArtifact(event.artifact)}</Aside>;
    case 'shortened':
      return <Aside>Tool output was shortened to make room</Aside>;
    case 'summary':
      return (
        <>
          <Aside>The work so far was summarised to make room</Aside>
          <Text class="reasoning" text={event.text} />
        </>
      );
    case 'fallback':
      return (
        <Aside>
          Falling back from {event.failed.provider}: {event.failed.diagnostic}
        </Aside>
      );
    case 'retry':
      return <Aside>A new attempt, {event.goesOn ? 'which goes on from here' : 'from the start'}</Aside>;
    case 'state':
      return event.state === 'suspended' && <Aside>Suspended</Aside>;
    case 'result':
      return (
        <p class="aside status" data-status={event.result.stopReason} title={event.result.diagnostic ?? undefined}>
          {event.result.stopReason} after {duration(event.result.durationMs)}
        </p>
      );
    default:
      return null;
  }
}

const inputText = (content: InputBlock[]): string =>
  content.map((block) => (block.type === 'text' ? block.text : `[${block.mediaType}]`)).join('\n\n');

const Aside = ({ children }: { children: ComponentChildren }): VNode => <p class="aside">{children}</p>;

function Text({ text, class: kind }: { text: string; class: string }): VNode {
  const isWhole = useSignal(text.length <= SHOWN_CHARS);
  return (
    <p class={`text ${kind}`}>
      {isWhole.value ? text : `${head(text, SHOWN_CHARS)}… `}
      {!isWhole.value && (
        <button
          type="button"
          onClick={() => {
            isWhole.value = true;
          }}
        >
          Show all {count(text.length)} characters
        </button>
      )}
    </p>
  );
}

function Call({ call, at, answer }: { call: ToolCall; at: number; answer: Answer | undefined }): VNode {
  return (
    <details class="call">
      <summary>
        <i class="dot" data-status={answer ? (answer.result.isError ? 'error' : 'completed') : 'queued'} />
        <b>{oneLine(call.name, 40)}</b>
        <span class="clip muted">{oneLine(call.arguments, 200)}</span>
        <small>
          {answer ? `${answer.result.isError ? 'failed, ' : ''}${duration(answer.at - at)}` : 'no result yet'}
        </small>
      </summary>
      {call.arguments.length > SUMMARY_CHARS && <Text class="printed" text={call.arguments} />}
      {answer && <Text class="printed" text={answer.result.content} />}
    </details>
  );
}
