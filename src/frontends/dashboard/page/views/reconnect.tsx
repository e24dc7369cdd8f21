import type { TargetedEvent, VNode } from 'preact';
import { moveTo } from '../address.js';
import { connection } from '../client.js';
import { hasClosed, isLive } from '../state.js';

/** Says why the page has stopped changing, and how to go on. Meanwhile the page keeps trying by itself. */
export function Reconnect(): VNode {
  const command = <code>offshoot ui</code>;
  const isFinal = hasClosed.value && !isLive.value;
  return (
    <form class="banner reconnect" data-status={isFinal ? 'ended' : 'timeout'} onSubmit={submit}>
      {connection.value === 'refused' ? (
        <p role="status">
          <b>This page has no valid token.</b> {command} prints a new link each time it starts. Paste that here.
        </p>
      ) : (
        <p role="status">
          <b>
            {isFinal
              ? 'The dashboard has closed, and this is how it left the run.'
              : 'The dashboard cannot be reached, so this may be out of date.'}
          </b>{' '}
          Start {command} again, and paste its link here.
        </p>
      )}
      <input
        name="link"
        aria-label="The new link"
        placeholder="http://127.0.0.1:…/#token=…"
        autocomplete="off"
        onInput={({ currentTarget }) => currentTarget.setCustomValidity('')}
      />
      <button type="submit">Connect</button>
    </form>
  );
}

function submit(event: TargetedEvent<HTMLFormElement>): void {
  event.preventDefault();
  const input = event.currentTarget.querySelector('input') as HTMLInputElement;
  if (moveTo(input.value)) input.value = '';
  else input.setCustomValidity('Paste the whole link, with its token.');
  input.reportValidity();
}
