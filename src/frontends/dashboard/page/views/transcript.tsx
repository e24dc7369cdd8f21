import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { LoggedEvent } from '../../../../contract/log.js';
import type { InputBlock, ToolCall, ToolResult } from '../../../../contract/message.js';
import { describeUse } from '../../../../contract/network.js';
import { awaitedText, describeAnswer } from '../../../../contract/question-text.js';
import { describeArtifact } from '../../../../contract/result.js';
import { oneLine } from '../../../../util/text.js';
import { connection } from '../client.js';
import { count, duration } from '../format.js';
import type { Row, Status } from '../model/row.js';
import { isLive } from '../state.js';
import { answerOf } from './answer.js';
import { Text } from './text.js';
import { Value } from './value.js';

/** Arguments this short fit in the line of their call. */
const SUMMARY_CHARS = 24;
const STICKY_PX = 40;

interface TranscriptProps {
  row: Row;
  /** A row changes in place, so it is this that makes it draw again. */
  version: number;
  events: LoggedEvent[];
  streaming: string;
}

export function Transcript({ row, events, streaming }: TranscriptProps): VNode {
  const status = row.status(isLive.value);
  const isAtWork = row.isOpen && status !== 'suspended';
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const unread = whyUnread(row, status);
  const entries = useMemo(() => entriesOf(events, isAtWork, unread), [events, isAtWork, unread]);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [entries, streaming]);
  return (
    <div
      ref={box}
      class={row.isWorkflow ? 'panel script' : 'panel'}
      role="log"
      aria-label="Transcript"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < STICKY_PX;
      }}
    >
      {entries}
      {events.length === 0 && connection.value !== 'up' && (
        <>
          {row.note && <Text class="" text={row.note} />}
          <Aside>The whole transcript needs the dashboard to be running</Aside>
        </>
      )}
      {status === 'running' && <p class="text streaming">{streaming}</p>}
    </div>
  );
}

/** For a message that is still in the child's inbox. */
function whyUnread({ isOpen, summary }: Row, status: Status): string {
  if (summary.state === 'ended') return 'Never read: the child ended first';
  if (status === 'suspended') return 'Not read yet: its run is suspended';
  if (!isOpen && status === 'aborted')
    return 'Not read: the child was interrupted. Send another message, and it reads this one first';
  return 'Not read yet: it comes after this turn';
}

function entriesOf(events: LoggedEvent[], isAtWork: boolean, unread: string): ComponentChildren[] {
  // A call's id is unique only within its step, so each result goes to the latest call with that id.
  const latest = new Map<string, ToolCall>();
  const results = new Map<ToolCall | undefined, Answer>();
  let allowedAt = 0;
  for (const event of events) {
    if (event.type === 'waited') allowedAt = event.at;
    if (event.type === 'tool-result') results.set(latest.get(event.result.callId), { ...event, allowedAt });
    if (event.type !== 'reply') continue;
    for (const block of event.content) if (block.type === 'tool-call') latest.set(block.id, block);
  }
  const taken = new Set(events.flatMap((event) => (event.type === 'input' ? (event.mailIds ?? []) : [])));
  const lastEnd = events.findLast(({ type }) => type === 'result' || type === 'fallback')?.seq ?? 0;
  const entries = events.map((event, place) => {
    // A child that waits gives up its slot in this way, although its run goes on.
    if (event.type === 'state' && events[place - 1]?.type === 'awaits') return null;
    if (event.type !== 'mail') return entryOf(event, results, isAtWork && event.seq > lastEnd);
    return (
      event.mail.kind === 'message' &&
      !taken.has(event.mail.id) && (
        <div key={event.seq} class="input unread">
          <small>{unread}</small>
          <Text class="" text={inputText(event.mail.content)} />
        </div>
      )
    );
  });
  // A workflow, a reused task and one with candidates all have an answer that no reply of theirs holds.
  const last = events[lastEnd];
  if (last?.type === 'result' && !events.some(({ type }) => type === 'reply' || type === 'structured'))
    entries.splice(lastEnd, 0, answerOf(last.result) !== '' && <Value value={answerOf(last.result)} />);
  return entries;
}

/** `allowedAt` is when the latest wait before it ended. */
type Answer = { result: ToolResult; at: number; allowedAt: number };

function entryOf(
  event: LoggedEvent,
  results: Map<ToolCall | undefined, Answer>,
  isUnderWay: boolean,
): ComponentChildren {
  switch (event.type) {
    case 'descriptor':
      return event.descriptor.seedLength > 0 && <Aside>Forked from its parent's conversation</Aside>;
    case 'seed':
      return <Aside>Forked from {count(event.messages.length)} earlier messages</Aside>;
    case 'input':
    case 'reused':
    case 'earlier-tasks':
      return <Text class="input" text={inputText(event.content)} />;
    case 'told':
      return (
        <>
          <Aside>It was corrected</Aside>
          <Text class="input" text={inputText(event.content).trim()} />
        </>
      );
    case 'awaits':
      return <Aside>It waits for {awaitedText(event.wait.for)}</Aside>;
    case 'waited':
      return event.answers && <Text class="input" text={event.answers.map(describeAnswer).join('\n')} />;
    case 'revised':
      return <Aside>A revision</Aside>;
    case 'reply':
      return event.content.map((block, index) => {
        if (block.type === 'tool-call')
          return <Call key={index} call={block} at={event.at} answer={results.get(block)} isUnderWay={isUnderWay} />;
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
    case 'network':
      return <Aside>It {describeUse(event.use)}</Aside>;
    case 'checked':
      return (
        <p class="aside" data-status={event.passed ? 'completed' : 'check-failed'}>
          The check {event.passed ? 'passed' : 'failed'} in round {event.rounds}
        </p>
      );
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
      if (event.result.reused) return <Aside>Reused, at no cost</Aside>;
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

interface CallProps {
  call: ToolCall;
  at: number;
  answer: Answer | undefined;
  /** Whether an answer may still come. */
  isUnderWay: boolean;
}

function Call({ call, at, answer, isUnderWay }: CallProps): VNode {
  const unanswered = isUnderWay ? 'no result yet' : 'did not finish';
  return (
    <details class="call">
      <summary>
        <i class="dot" data-status={answer ? (answer.result.isError ? 'error' : 'completed') : 'queued'} />
        <b>{oneLine(call.name, 40)}</b>
        <span class="clip muted">{oneLine(call.arguments, 200)}</span>
        <small>
          {answer
            ? `${answer.result.isError ? 'failed, ' : ''}${duration(answer.at - Math.max(at, answer.allowedAt))}`
            : unanswered}
        </small>
      </summary>
      {call.arguments.length > SUMMARY_CHARS && <Text class="printed" text={call.arguments} />}
      {answer && <Text class="printed" text={answer.result.content} />}
    </details>
  );
}
