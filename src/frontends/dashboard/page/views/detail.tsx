import type { VNode } from 'preact';
import { isChange } from '../../../../contract/result.js';
import { fragmentOf } from '../address.js';
import { post } from '../client.js';
import { focus } from '../focus.js';
import { log } from '../log.js';
import type { Row } from '../model/row.js';
import { chosenTab, isLive, leftOut, loaded, mergeResults, open, show, waitsFor } from '../state.js';
import { Action } from './action.js';
import { Answer } from './answer.js';
import { Changes } from './changes.js';
import { Checks } from './checks.js';
import { ChildLink } from './child-link.js';
import type { Question } from './dialog.js';
import { Label } from './label.js';
import { MergeStanding } from './merge-standing.js';
import { Meters, TreeTotal } from './meters.js';
import { Retry } from './retry.js';
import { Tell } from './tell.js';
import { Transcript } from './transcript.js';

const KILL: Question = {
  title: 'Kill this child?',
  text: 'It stops at once, with every child under it, and ends as aborted. Only a retry of its task starts it again.',
  confirm: 'Kill it',
};

function close(): void {
  open(undefined);
  focus('list');
}

/** For an address that names a child which the run does not have. */
export const Missing = ({ id }: { id: string }): VNode => (
  <aside id="detail" class="detail" tabIndex={-1} aria-label="Child">
    <header>
      <div class="title">
        <h2>No such child</h2>
        <Close />
      </div>
      <p class="diagnostic" data-status="error" role="alert">
        This run has no child <code>{id}</code>.
      </p>
    </header>
  </aside>
);

const Close = (): VNode => (
  <button type="button" class="quiet" aria-label="Close" onClick={close}>
    ✕
  </button>
);

/** A row changes in place, so it is `version` that makes this draw again. */
export function Detail({ row, version }: { row: Row; version: number }): VNode {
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
  const hasMeters =
    mode !== 'client' && !row.isReused && !(row.isWorkflow && Object.keys(descriptor?.budget ?? {}).length === 0);
  const earlier = loaded.value.tree.rows.get(result?.blockedBy ?? '');
  const blocker = earlier?.summary.stopReason === 'completed' ? undefined : earlier;
  const mayRetry = !row.parent && result && result.stopReason !== 'completed' && !blocker;

  const wait = waitsFor(row);

  const panels = new Map<string, VNode>();
  if (result && (row.isWorkflow || result.reduced))
    panels.set(
      'answer',
      <div class="panel" role="tabpanel" aria-label="Answer">
        <Answer result={result} />
      </div>,
    );
  panels.set('transcript', <Transcript key="log" row={row} version={version} events={events} streaming={streaming} />);
  const rounds = events.filter(({ type }) => type === 'checked').length;
  if (descriptor?.check) panels.set('checks', <Checks id={id} check={descriptor.check} count={rounds} />);
  const hasChanges = lastResult?.artifacts.some(isChange) || mergeResults.value.has(id);
  if (lastResult && hasChanges) panels.set('changes', <Changes row={row} version={version} result={lastResult} />);
  const [first = ''] = panels.keys();
  const tab = chosenTab.value && panels.has(chosenTab.value) ? chosenTab.value : first;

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
          <Close />
        </div>
        <p class="muted">{[...new Set(facts)].filter(Boolean).join(' · ')}</p>
        {descriptor && hasMeters && <Meters row={row} budget={descriptor.budget} events={events} />}
        <TreeTotal row={row} />
        {result?.reusedFrom && (
          <p class="muted">
            Reused from the run{' '}
            <a class="link" href={fragmentOf({ run: result.reusedFrom.run, child: result.reusedFrom.id })}>
              {result.reusedFrom.run}
            </a>
          </p>
        )}
        {row.after.length > 0 && (
          <p class="muted after">
            Comes after{' '}
            {row.after.map((earlier) => (
              <ChildLink key={earlier} id={earlier} />
            ))}
          </p>
        )}
        {wait && (
          <p class="diagnostic" data-status="awaiting">
            {wait}
          </p>
        )}
        {result && tab !== 'changes' && leftOut(row) && <MergeStanding row={row} result={result} />}
        {result?.diagnostic && tab !== 'answer' && (
          <p class="diagnostic" data-status={result.stopReason}>
            {result.diagnostic}
          </p>
        )}
        {blocker && (
          <p class="muted">
            It runs once a retry or a revision completes <ChildLink id={blocker.id} />.
          </p>
        )}
        <div class="actions">
          <code class="muted clip">{id}</code>
          {row.isOpen && <Tell key="tell" whom="children" id={id} />}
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
              aria-selected={name === tab}
              onClick={() => show({ tab: name === first ? undefined : name })}
            >
              {name}
            </button>
          ))}
        </div>
      )}
      {panels.get(tab)}
    </aside>
  );
}
