import type { VNode } from 'preact';
import { DOWNLOAD_FORMATS, type TablePage, type ValuesPage } from '../../api.js';
import { address } from '../address.js';
import { download } from '../client.js';
import { useFetched } from '../fetched.js';
import { count, counted } from '../format.js';
import { counts, fail, run, show, totals } from '../state.js';
import { clearFilters, filters, isFiltered, setFilter, tablePath } from '../table.js';
import { Action } from './action.js';
import { STATUS_ORDER } from './progress.js';
import { Chip, Toolbar } from './toolbar.js';

const UNFINISHED = STATUS_ORDER.slice(STATUS_ORDER.indexOf('running'));

export function TableTools({ page }: { page: TablePage | undefined }): VNode {
  const { matched = 0, total = 0, score } = page ?? {};
  const { wrong } = address.value;
  const unfinished = UNFINISHED.reduce((sum, status) => sum + (counts.value.get(status)?.tasks ?? 0), 0);
  async function save(format: string): Promise<void> {
    const note = await download(tablePath('download', { format }), `${run.value?.name ?? run.value?.id}.${format}`);
    if (note) fail(note);
  }
  return (
    <Toolbar searches="every cell">
      {page && (
        <span class="muted" role="status">
          {!page.isWhole && 'loading… '}
          {isFiltered.value && `${count(matched)} of `}
          {counted(total, 'row')}
          {unfinished > 0 && `, and ${count(unfinished)} to come`}
        </span>
      )}
      {score && (
        <Chip isOn={Boolean(wrong)} toggle={() => show({ wrong: wrong ? undefined : 'true' })}>
          <i class="dot" data-status="error" />
          wrong <b>{count(score.wrong)}</b>
        </Chip>
      )}
      {isFiltered.value && (
        <button type="button" onClick={clearFilters}>
          Clear filters
        </button>
      )}
      <span class="downloads" title="The rows that the filters leave, in this order">
        {DOWNLOAD_FORMATS.map((format) => (
          <Action key={format} label={`↓ ${format}`} disabled={matched === 0} act={() => save(format)} />
        ))}
      </span>
    </Toolbar>
  );
}

/** As in the run's summary: the share that is right, and then the most common mix-ups. */
export function Score({ lines: [share, ...mixUps] }: { lines: string[] }): VNode {
  if (mixUps.length === 0) return <p class="score">{share}</p>;
  return (
    <details class="score">
      <summary>{share}</summary>
      <p class="text printed">{mixUps.map((line) => line.trim()).join('\n')}</p>
    </details>
  );
}

/** How often each value of a column occurs. Pressing one keeps only its rows. */
export function Values({ column }: { column: string }): VNode {
  const { value: page, problem } = useFetched<ValuesPage>(tablePath('values', { column }), totals.value.lastAt);
  const { values = [], distinct = 0, matched = 0 } = page ?? {};
  return (
    <section class="chips values" aria-label={`Values of ${column}`}>
      <b>
        <bdi>{column}</bdi>
      </b>
      {values.map(({ text, filter, count: times }, place) => {
        const isOn = filters.value[column] === filter;
        return (
          <Chip key={place} title={text} isOn={isOn} toggle={() => setFilter(column, isOn ? '' : filter)}>
            <bdi class="clip">{text || '(empty)'}</bdi> <b>{count(times)}</b>{' '}
            <small>{Math.round((100 * times) / matched)}%</small>
          </Chip>
        );
      })}
      <span class="muted">
        {problem || (distinct > values.length && `and ${count(distinct - values.length)} more`)}
      </span>
    </section>
  );
}
