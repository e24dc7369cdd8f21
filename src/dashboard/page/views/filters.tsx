import type { VNode } from 'preact';
import { STOP_REASONS } from '../../../contract/result.js';
import { count } from '../format.js';
import type { Status } from '../model/row.js';
import { counts, follows, mayFollow, search, statuses, toggled, zoom } from '../state.js';

const ORDER: Status[] = [...STOP_REASONS, 'running', 'waiting', 'suspended', 'queued'];

export function Filters(): VNode {
  const present = ORDER.filter((status) => counts.value.has(status) || statuses.value.has(status));
  return (
    <section class="filters" aria-label="Filters">
      <div class="progress">
        {present.map((status) => (
          <i
            key={status}
            data-status={status}
            hidden={!counts.value.has(status)}
            style={{ flexGrow: counts.value.get(status) }}
          />
        ))}
      </div>
      <div class="chips">
        {present.map((status) => (
          <button
            key={status}
            type="button"
            aria-pressed={statuses.value.has(status)}
            onClick={() => {
              statuses.value = toggled(statuses.value, status);
            }}
          >
            <i class="dot" data-status={status} />
            {status} <b>{count(counts.value.get(status) ?? 0)}</b>
          </button>
        ))}
        {mayFollow.value && (
          <button
            type="button"
            title="Scroll along with the children that are running"
            aria-pressed={follows.value}
            onClick={() => {
              follows.value = !follows.value;
            }}
          >
            Follow
          </button>
        )}
        {zoom.value && (
          <button
            type="button"
            aria-pressed
            onClick={() => {
              zoom.value = undefined;
            }}
          >
            Reset zoom
          </button>
        )}
      </div>
      <input
        id="search"
        type="search"
        placeholder="Search"
        aria-label="Search labels, ids, providers and results"
        value={search.value}
        onInput={({ currentTarget }) => {
          search.value = currentTarget.value;
        }}
      />
    </section>
  );
}
