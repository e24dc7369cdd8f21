import type { VNode } from 'preact';
import { isChange } from '../../../../contract/result.js';
import { post } from '../client.js';
import { focus } from '../focus.js';
import { log } from '../log.js';
import type { Row } from '../model/row.js';
import { chosenTab, isLive, open, show } from '../state.js';
import { Action } from './action.js';
import { Changes } from './changes.js';
import { Checks } from './checks.js';
import type { Question } from './dialog.js';
import { Label } from './label.js';
import { Meters, TreeTotal } from './meters.js';
import { Retry } from './retry.js';
import { Transcript } from './transcript.js';

const KILL: Question = {
  title: 'Kill this child?',
  text: 'It stops at once, with every child under it, and takes no more messages.',
  confirm: 'Kill for good',
};

function close(): void {
  open(undefined);
  focus('tree');
}

/** A row changes in place, so it is `version` that makes this draw again. */
export function Detail({ row }: { row: Row; version: number }): VNode {
  const { id, label, provider, where, mode, state } = row.summary;
  const { events, streaming } = log.value;
  const status = row.status(isLive.value);
  const descriptor = events.findLast((event) => event.type === 'descriptor' || event.type === 'retry')?.descriptor;
  const lastResult = events.findLast((event) => event.type === 'result')?.result;
  const result = row.isOpen ? undefined : lastResult;
  const profile = descriptor?.profile;
  const model = row.summary.model ?? profile?.route.find((each) => each.provider === provider)?.plan.model;
  const facts = [
    row.phase,
    provider,
    where,
    model,
    profile?.agent,
    profile?.policy.sandbox,
    mode !== 'foreground' && mode,
  ];
  // A workflow calls no model, so its default limits say nothing.
  const hasMeters = mode !== 'client' && !(row.isWorkflow && Object.keys(descriptor?.budget ?? {}).length === 0);
  const mayRetry = !row.parent && result && result.stopReason !== 'completed';

  const panels = new Map([['transcript', <Transcript key="log" row={row} events={events} streaming={streaming} />]]);
  if (descriptor?.check) panels.set('checks', <Checks check={descriptor.check} events={events} />);
  if (lastResult?.artifacts.some(isChange)) panels.set('changes', <Changes row={row} result={lastResult} />);
  const tab = panels.has(chosenTab.value ?? '') ? chosenTab.value : undefined;

  return (
    <aside id="detail" class="detail" tabIndex={-1} aria-label="Child">
      <header>
        <div class="title">
          <h2>
            <Label text={label} />
          </h2>
          <span class="badge" data-status={status}>
            {status}
          </span>
          <button type="button" class="quiet" aria-label="Close" onClick={close}>
            ✕
          </button>
        </div>
        <p class="muted">{[...new Set(facts)].filter(Boolean).join(' · ')}</p>
        {descriptor && hasMeters && <Meters row={row} budget={descriptor.budget} events={events} />}
        <TreeTotal row={row} />
        {result?.diagnostic && (
          <p class="diagnostic" data-status={result.stopReason}>
            {result.diagnostic}
          </p>
        )}
        <div class="actions">
          <code class="muted clip">{id}</code>
          {row.isOpen && mode === 'continuable' && (
            <Action key="interrupt" label="Interrupt" act={() => post(`children/${id}/interrupt`)} />
          )}
          {mayRetry && descriptor && <Retry key="retry" result={result} budget={descriptor.budget} />}
          {state !== 'ended' && (
            <Action key="kill" label="Kill" question={KILL} act={() => post(`children/${id}/kill`)} />
          )}
        </div>
      </header>
      {panels.size > 1 && (
        <div class="tabs" role="tablist">
          {[...panels.keys()].map((name) => (
            <button
              key={name}
              type="button"
              role="tab"
              aria-selected={name === (tab ?? 'transcript')}
              onClick={() => show({ tab: name === 'transcript' ? undefined : name })}
            >
              {name}
            </button>
          ))}
        </div>
      )}
      {panels.get(tab ?? 'transcript')}
    </aside>
  );
}
