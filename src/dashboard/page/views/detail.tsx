import type { VNode } from 'preact';
import type { Row } from '../model/row.js';
import { isLive, open } from '../state.js';
import { Action } from './action.js';
import { Meters } from './meters.js';
import { Transcript } from './transcript.js';
import { useLog } from './use-log.js';

/** A row changes in place, so it is `version` that makes this draw again. */
export function Detail({ row }: { row: Row; version: number }): VNode {
  const { id, label, provider, where, mode, state, stopReason } = row.summary;
  const log = useLog(row);
  const status = row.status(isLive.value);
  const descriptor = log.events.findLast((event) => event.type === 'descriptor' || event.type === 'retry')?.descriptor;
  const result = row.isOpen ? undefined : log.events.findLast((event) => event.type === 'result')?.result;
  const profile = descriptor?.profile;
  const model = profile?.route.find((each) => each.provider === provider)?.plan.model;
  const facts = [provider, where, model, profile?.agent, profile?.policy.sandbox, mode !== 'foreground' && mode];
  const mayRetry = !row.parent && stopReason !== null && stopReason !== 'completed';

  return (
    <aside id="detail" class="detail" tabIndex={-1} aria-label="Child">
      <header>
        <div class="title">
          <h2 class="clip">{label}</h2>
          <span class="badge" data-status={status}>
            {status}
          </span>
          <button type="button" class="quiet" aria-label="Close" onClick={() => open(undefined)}>
            ✕
          </button>
        </div>
        <p class="muted">{[...new Set(facts)].filter(Boolean).join(' · ')}</p>
        {descriptor && mode !== 'client' && <Meters row={row} budget={descriptor.budget} events={log.events} />}
        {result?.diagnostic && (
          <p class="diagnostic" data-status={result.stopReason}>
            {result.diagnostic}
          </p>
        )}
        <div class="actions">
          <code class="muted clip">{id}</code>
          {row.isOpen && mode === 'continuable' && (
            <Action key="interrupt" label="Interrupt" path={`children/${id}/interrupt`} />
          )}
          {mayRetry && <Action key="retry" label="Retry" path={`children/${id}/retry`} />}
          {state !== 'ended' && (
            <Action key="kill" label="Kill" confirm="Kill for good?" path={`children/${id}/kill`} />
          )}
        </div>
      </header>
      <Transcript log={log} isRunning={status === 'running'} />
    </aside>
  );
}
