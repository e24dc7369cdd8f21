import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { post } from '../client.js';
import type { Row } from '../model/row.js';
import { chosenChild, fail, isLive, loaded, open, toast } from '../state.js';

const MAX_OFFERS = 8;

/** The message box. It addresses the child that is open, and `@` offers the others that take messages. */
export function Composer(): VNode {
  const text = useSignal('');
  const active = useSignal(0);
  /** Fixed at the first keystroke, so that looking at another child does not redirect a draft. */
  const addressee = useSignal<Row | undefined>(undefined);
  const isSending = useSignal(false);
  const { rows } = loaded.value.tree;
  const chosen = rows.get(chosenChild.value ?? '');
  const to = addressee.value ?? (chosen?.takesMessages ? chosen : undefined);
  const query = /^@(.*)/s.exec(text.value)?.[1];
  const offers = query === undefined ? [] : offersFor(rows.values(), query.toLowerCase());

  function pick(row: Row): void {
    addressee.value = undefined;
    text.value = '';
    open(row.id);
    document.getElementById('message')?.focus();
  }

  async function send(): Promise<void> {
    const message = text.value.trim();
    if (!message || query !== undefined || isSending.value) return;
    if (!to) return fail('Choose a child first: start the message with @, and pick one.');
    isSending.value = true;
    try {
      await post(`children/${to.id}/prompt`, { message });
      toast.value = { text: `Sent to ${to.summary.label}.`, isError: false };
      text.value = '';
      addressee.value = undefined;
    } catch (error) {
      fail(error);
    }
    isSending.value = false;
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key } = event;
    const offer = offers[active.value];
    if (event.isComposing) return;
    const isNamed = offers.length === 1 && [offer?.summary.label, offer?.id].includes(query);
    if (offer && (key === 'Enter' || key === 'Tab' || (key === ' ' && isNamed))) pick(offer);
    else if (offer && (key === 'ArrowDown' || key === 'ArrowUp')) {
      active.value = (active.value + (key === 'ArrowDown' ? 1 : offers.length - 1)) % offers.length;
    } else if (query !== undefined && key === 'Escape') text.value = '';
    else if (key === 'Enter' && !event.shiftKey) void send();
    else return;
    event.preventDefault();
  }

  return (
    <section class="composer" aria-label="Send a message">
      {query !== undefined && (
        <div id="offers" role="listbox" aria-label="Children that take messages">
          {offers.map((row, place) => (
            <button
              key={row.id}
              id={`offer-${place}`}
              type="button"
              role="option"
              tabIndex={-1}
              aria-selected={place === active.value}
              onClick={() => pick(row)}
            >
              <i class="dot" data-status={row.status(isLive.value)} />
              <bdi class="clip">{row.summary.label}</bdi>
              <code class="muted">{row.id}</code>
            </button>
          ))}
          {offers.length === 0 && (
            <p class="muted">No continuable child {query ? 'has that name' : 'is in this run'}.</p>
          )}
        </div>
      )}
      {to && <bdi class="to clip">@{to.summary.label}</bdi>}
      <textarea
        id="message"
        rows={1}
        aria-label="Message"
        aria-controls="offers"
        aria-activedescendant={offers.length > 0 ? `offer-${active.value}` : undefined}
        placeholder={to ? 'Its next turn…' : 'Type @ to message a child'}
        readOnly={isSending.value}
        value={text.value}
        onKeyDown={onKeyDown}
        onInput={({ currentTarget: { value } }) => {
          text.value = value;
          active.value = 0;
          addressee.value = value && !value.startsWith('@') ? to : undefined;
        }}
      />
      <button
        type="button"
        class="primary"
        disabled={!to || !text.value.trim() || query !== undefined || isSending.value}
        onClick={send}
      >
        Send
      </button>
    </section>
  );
}

function offersFor(rows: Iterable<Row>, query: string): Row[] {
  const offers: Row[] = [];
  for (const row of rows) {
    if (row.takesMessages && (row.id === query || row.summary.label.toLowerCase().includes(query))) offers.push(row);
    if (offers.length === MAX_OFFERS) break;
  }
  return offers;
}
