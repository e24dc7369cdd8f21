import { signal } from '@preact/signals';
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { RunDetails } from '../../api.js';
import { connection } from '../client.js';
import { focus } from '../focus.js';
import { chosenChild, chosenRow, continuable, loaded, open, run, runs, toast, view } from '../state.js';
import { RunAnswer } from './answer.js';
import { Composer } from './composer.js';
import { Detail, Missing } from './detail.js';
import { asked, Dialog } from './dialog.js';
import { Filters } from './filters.js';
import { Overview } from './overview.js';
import { Phases } from './phases.js';
import { Questions } from './questions.js';
import { Reconnect } from './reconnect.js';
import { Sidebar } from './sidebar.js';
import { Table } from './table.js';
import { Timeline } from './timeline.js';

const TOAST_MS = 4000;

/** With no room beside the list, the open child goes between the list and the message box. The style sheets agree. */
const narrow = matchMedia('(width < 760px)');
const isNarrow = signal(narrow.matches);
narrow.addEventListener('change', () => {
  isNarrow.value = narrow.matches;
});

export function App(): VNode {
  useEffect(() => {
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  const isCutOff = connection.value !== 'up';
  return (
    <>
      {isCutOff && <Reconnect />}
      <div class={isCutOff ? 'app cut-off' : 'app'}>
        <Sidebar />
        {runs.value?.runs.length === 0 ? (
          <main class="empty">
            <h1>No runs yet</h1>
            <p>
              Start one with <code>offshoot run</code>, and it will show up here.
            </p>
          </main>
        ) : (
          <main>{run.value && <Run key={run.value.id} run={run.value} />}</main>
        )}
        {!isNarrow.value && <Chosen />}
      </div>
      {asked.value && <Dialog {...asked.value} />}
      <Toast />
    </>
  );
}

function Run({ run }: { run: RunDetails }): VNode {
  const isTable = view.value === 'table';
  return (
    <>
      <Overview run={run} />
      <Questions questions={run.questions} />
      {run.answer && <RunAnswer id={run.answer} />}
      {isTable ? (
        <Table />
      ) : (
        <>
          <Phases />
          <Filters />
          <Timeline />
        </>
      )}
      {isNarrow.value && <Chosen />}
      {(!isTable || continuable.value.length > 0) && <Composer run={run.id} />}
    </>
  );
}

function Chosen(): VNode | null {
  const [{ isWhole }, row, id] = [loaded.value, chosenRow.value, chosenChild.value];
  if (row) return <Detail key={row.id} row={row} version={row.version} />;
  return id && isWhole ? <Missing id={id} /> : null;
}

function Toast(): VNode {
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
  if (event.defaultPrevented || event.metaKey || asked.value) return;
  if (event.key === 'Escape') {
    // The browser would empty the search box.
    event.preventDefault();
    if (!isTyping) open(undefined);
    focus('list');
  } else if (event.key === '/' && !isTyping) {
    event.preventDefault();
    focus('search');
  } else if (/^Arrow(Up|Down)$/.test(event.key) && !isTyping && !(event.target as Element).closest('#list, #detail')) {
    // Wherever the focus is, such as nowhere on a fresh page, these go to the list.
    event.preventDefault();
    focus('list');
    document.getElementById('list')?.dispatchEvent(new KeyboardEvent('keydown', { key: event.key }));
  } else if (event.key === '@' && !isTyping) {
    // The character itself then lands in the box, before any draft.
    focus('message');
    (document.activeElement as HTMLTextAreaElement).setSelectionRange?.(0, 0);
  }
}
