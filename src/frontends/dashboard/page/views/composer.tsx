import { useSignal } from '@preact/signals';
import type { TargetedEvent, VNode } from 'preact';
import { post } from '../client.js';
import { drafts, saveDraft } from '../drafts.js';
import { focus } from '../focus.js';
import { isNamed, mentionIn, offersFor } from '../model/mention.js';
import type { Row } from '../model/row.js';
import { chosenRow, continuable, dismissError, fail, isLive, loaded, open, say } from '../state.js';
import { Label } from './label.js';

/** The message box. It addresses the child that is open, and `@` offers the others that take messages. */
export function Composer({ run }: { run: string }): VNode {
  const active = useSignal(0);
  /** Where the caret was left by typing, until the offers are dismissed. What is between `@` and there is a name. */
  const caret = useSignal<number | undefined>(undefined);
  const isSending = useSignal(false);
  const { text, to: pinned } = drafts.value[run] ?? { text: '' };
  const hasAt = text.startsWith('@');
  const mention = hasAt ? mentionIn(continuable.value, text) : undefined;
  const query = hasAt && caret.value ? text.slice(1, caret.value) : undefined;
  const offers = query === undefined ? [] : offersFor(continuable.value, query);
  const isOffering = query !== undefined && (offers.length > 0 || !mention);
  const ifItListens = (row: Row | undefined): Row | undefined => (row?.takesMessages ? row : undefined);
  // A draft whose child has ended is for nobody until it is typed in again, so that it never goes astray.
  const usual = ifItListens(loaded.value.tree.rows.get(pinned ?? chosenRow.value?.id ?? ''));
  const to = hasAt ? mention?.row : usual;
  const message = (mention?.message ?? text).trim();

  function pick(row: Row): void {
    saveDraft(run, { text: text.slice(caret.value).trimStart(), to: row.id });
    caret.value = undefined;
    open(row.id);
    focus('message');
  }

  async function send(): Promise<void> {
    if (!message || isSending.value) return;
    if (!to) return isOffering ? undefined : fail('Choose a child first: start the message with @, and pick one.');
    isSending.value = true;
    try {
      await post(`children/${to.id}/prompt`, { message });
      say(`Sent to ${to.summary.label}.`);
      saveDraft(run, { text: '' });
      if (mention) open(to.id);
    } catch (error) {
      fail(error);
    }
    isSending.value = false;
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key } = event;
    const offer = offers[active.value];
    if (event.isComposing) return;
    const isWholeName = offer && offers.length === 1 && isNamed(offer, query ?? '');
    if (offer && (key === 'Enter' || key === 'Tab' || (key === ' ' && isWholeName))) pick(offer);
    else if (offer && (key === 'ArrowDown' || key === 'ArrowUp')) {
      active.value = (active.value + (key === 'ArrowDown' ? 1 : offers.length - 1)) % offers.length;
    } else if (isOffering && key === 'Escape') caret.value = undefined;
    else if (key === 'Enter' && !event.shiftKey) void send();
    else return;
    event.preventDefault();
  }

  function onInput({ currentTarget: { value, selectionEnd } }: TargetedEvent<HTMLTextAreaElement>): void {
    saveDraft(run, { text: value, to: (usual ?? ifItListens(chosenRow.value))?.id });
    dismissError();
    caret.value = selectionEnd;
    active.value = 0;
  }

  return (
    <section class="composer" aria-label="Send a message">
      {isOffering && <Offers offers={offers} active={active.value} pick={pick} />}
      {to && (
        <span class="to">
          @<Label text={to.summary.label} />
        </span>
      )}
      <textarea
        id="message"
        rows={1}
        aria-label="Message"
        aria-controls="offers"
        aria-activedescendant={offers.length > 0 ? `offer-${active.value}` : undefined}
        placeholder={to ? 'Its next turn…' : 'Type @ to message a child'}
        readOnly={isSending.value}
        value={text}
        onKeyDown={onKeyDown}
        onInput={onInput}
      />
      <button type="button" class="primary" disabled={!to || !message || isSending.value} onClick={send}>
        Send
      </button>
    </section>
  );
}

function Offers({ offers, active, pick }: { offers: Row[]; active: number; pick(row: Row): void }): VNode {
  return (
    <div id="offers" role="listbox" aria-label="Children that take messages">
      {offers.map((row, place) => (
        <button
          key={row.id}
          id={`offer-${place}`}
          type="button"
          role="option"
          tabIndex={-1}
          aria-selected={place === active}
          onClick={() => pick(row)}
        >
          <i class="dot" data-status={row.status(isLive.value)} />
          <Label text={row.summary.label} />
          <code class="muted">{row.id}</code>
        </button>
      ))}
      {offers.length === 0 && (
        <p class="muted">No continuable child {continuable.value.length > 0 ? 'has that name' : 'is in this run'}.</p>
      )}
    </div>
  );
}
