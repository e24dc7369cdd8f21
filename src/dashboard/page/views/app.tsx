import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { connection } from '../client.js';
import { chosenChild, loaded, open, run, runs, toast } from '../state.js';
import { Composer } from './composer.js';
import { Detail } from './detail.js';
import { Filters } from './filters.js';
import { Overview } from './overview.js';
import { Sidebar } from './sidebar.js';
import { Timeline } from './timeline.js';

const TOAST_MS = 4000;

export function App(): VNode {
  useEffect(() => {
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  if (connection.value === 'refused') {
    return (
      <main class="empty">
        <h1>This link has no valid token</h1>
        <p>
          Open the link that <code>offshoot ui</code> printed. It is a new one each time.
        </p>
      </main>
    );
  }
  return (
    <div class="app">
      <Sidebar />
      {runs.value?.runs.length === 0 ? (
        <main class="empty">
          <h1>No runs yet</h1>
          <p>
            Start one with <code>offshoot run</code>, and it will show up here.
          </p>
        </main>
      ) : (
        <main>
          {run.value && (
            <>
              <Overview run={run.value} />
              <Filters />
              <Timeline key={run.value.id} />
              <Composer key={`${run.value.id} composer`} />
            </>
          )}
        </main>
      )}
      <Chosen />
      <Notices />
    </div>
  );
}

function Chosen(): VNode | null {
  const row = loaded.value.tree.rows.get(chosenChild.value ?? '');
  return row ? <Detail key={row.id} row={row} version={row.version} /> : null;
}

function Notices(): VNode {
  const shown = toast.value;
  const dismiss = (): void => {
    toast.value = undefined;
  };
  useEffect(() => {
    const timer = shown?.isError === false ? setTimeout(dismiss, TOAST_MS) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="notices" role="status">
      {connection.value === 'down' && <p class="error">The dashboard's server cannot be reached. Trying again…</p>}
      {shown && (
        <p class={shown.isError ? 'error' : ''}>
          {shown.text}
          <button type="button" class="quiet" aria-label="Dismiss" onClick={dismiss}>
            ✕
          </button>
        </p>
      )}
    </div>
  );
}

function onKey(event: KeyboardEvent): void {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
  const focus = (id: string): void => document.getElementById(id)?.focus();
  if (event.defaultPrevented || event.metaKey) return;
  if (event.key === 'Escape') {
    if (!isTyping) open(undefined);
    focus('tree');
  } else if (event.key === '/' && !isTyping) {
    event.preventDefault();
    focus('search');
  } else if (event.key === '@' && !isTyping) {
    // The character itself then lands in the box.
    focus('message');
  }
}
