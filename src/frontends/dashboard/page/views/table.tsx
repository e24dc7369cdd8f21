import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { TablePage, TableRow } from '../../api.js';
import { address } from '../address.js';
import { useFetched } from '../fetched.js';
import { focus } from '../focus.js';
import { chosenChild, open, show, totals } from '../state.js';
import { filters, setFilter, tablePath } from '../table.js';
import { rowLink } from './child-link.js';
import { Score, TableTools, Values } from './table-tools.js';
import { moveOf, OVERSCAN, ROW_HEIGHT, rowBox, useViewport } from './viewport.js';

const HEAD_HEIGHT = 58;
/** Rows are asked for in blocks: those in view, and one on either side. */
const BLOCK = 100;
/** In characters. */
const WIDTHS = { least: 9, most: 56, besideName: 8 };

type Column = TablePage['columns'][number];

/** Each task's input beside its answer. The server filters and sorts, and the page has only the rows near those in view. */
export function Table(): VNode {
  const { scroller, top, height, measure, reveal } = useViewport();
  const [topmost, inView] = [Math.floor(top / ROW_HEIGHT), Math.ceil((height - HEAD_HEIGHT) / ROW_HEIGHT)];
  const near = { from: `${Math.max(0, Math.floor(topmost / BLOCK) - 1) * BLOCK}`, limit: `${4 * BLOCK}` };
  const { value: page, problem } = useFetched<TablePage>(
    tablePath('table', { ...near, partial: 'true' }),
    totals.value.lastAt,
  );
  const columns = page?.columns ?? [];
  const { rows = [], from = 0, matched = 0 } = (!problem && page) || {};
  const chosen = rows.findIndex(({ id }) => id === chosenChild.value);
  const { count: counted } = address.value;
  useLayoutEffect(() => scroller.current?.scrollTo({ top: 0 }), [tablePath('table')]);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== event.currentTarget) return;
    const move = moveOf(event, inView - 1);
    if (event.key === 'Enter' && chosen >= 0) focus('detail');
    if (move === undefined) return;
    event.preventDefault();
    const place = Math.max(0, Math.min(rows.length - 1, chosen < 0 ? topmost - from : chosen + move));
    open(rows[place]?.id, chosen < 0 ? 'push' : 'replace');
    reveal(from + place, HEAD_HEIGHT);
  }

  const first = Math.max(0, topmost - OVERSCAN - from);
  return (
    <>
      <TableTools page={page} />
      {page?.score && <Score lines={page.score.lines} />}
      {counted && page?.total ? <Values key={counted} column={counted} /> : null}
      <section
        id="list"
        class="table"
        ref={scroller}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and has the keys for its rows
        tabIndex={0}
        aria-label="Answers"
        onScroll={measure}
        onKeyDown={onKeyDown}
      >
        <table aria-rowcount={matched + 1} style={{ '--columns': columns.map(trackOf).join(' ') }}>
          <thead>
            <tr class="cells" style={{ height: `${HEAD_HEIGHT}px` }}>
              {columns.map((column) => (
                <Head key={column.name} {...column} />
              ))}
            </tr>
          </thead>
          <tbody style={{ height: `${matched * ROW_HEIGHT}px` }}>
            {rows.slice(first, first + inView + 2 * OVERSCAN).map((row, offset) => (
              <Cells key={row.id} row={row} columns={columns} place={from + first + offset} />
            ))}
          </tbody>
        </table>
        {matched === 0 && (
          <p class="empty">
            {problem || (!page?.isWhole ? 'Loading…' : page.total > 0 ? 'No row matches.' : 'No task has ended yet.')}
          </p>
        )}
      </section>
    </>
  );
}

/** A column of long text takes what room is left, and gives way first. */
function trackOf({ name, chars }: Column): string {
  const least = Math.max(WIDTHS.least, Math.min(name.length, WIDTHS.most / 2) + WIDTHS.besideName);
  const width = Math.max(least, Math.min(chars + 3, WIDTHS.most));
  return width > WIDTHS.most / 2 ? `minmax(${Math.max(least, WIDTHS.most / 2)}ch, ${width}fr)` : `${width}ch`;
}

/** One press on its name sorts upwards, the next downwards, and a third goes back to the tasks' order. */
function Head({ name, isAnswer }: Column): VNode {
  const { by, descending, count } = address.value;
  const order = by !== name ? undefined : descending ? 'descending' : 'ascending';
  const next = {
    by: order === 'descending' ? undefined : name,
    descending: order === 'ascending' ? 'true' : undefined,
  };
  return (
    <th class={isAnswer ? 'answered' : undefined} aria-label={name} aria-sort={order}>
      <button type="button" class="quiet clip" title={name} aria-label={`Sort by ${name}`} onClick={() => show(next)}>
        {order && (order === 'ascending' ? '↑' : '↓')}
        <bdi>{name}</bdi>
      </button>
      <button
        type="button"
        class="quiet"
        title="Count its values"
        aria-label={`Count ${name}`}
        aria-pressed={count === name}
        onClick={() => show({ count: count === name ? undefined : name })}
      >
        #
      </button>
      <input
        placeholder="Filter"
        title="A part of the text, =the whole text, or a comparison such as >5"
        aria-label={`Filter ${name}`}
        value={Object.hasOwn(filters.value, name) ? filters.value[name] : ''}
        onInput={({ currentTarget }) => setFilter(name, currentTarget.value)}
      />
    </th>
  );
}

function Cells({ row, columns, place }: { row: TableRow; columns: Column[]; place: number }): VNode {
  const { id, stopReason, right, cells } = row;
  const link = rowLink(id);
  return (
    <tr
      class={right === false || stopReason !== 'completed' ? 'cells row wrong' : 'cells row'}
      aria-rowindex={place + 2}
      aria-selected={id === chosenChild.value}
      style={rowBox(place)}
    >
      {cells.map((text, at) => (
        <td key={at} class={columns[at]?.isAnswer ? 'answered' : undefined}>
          <a {...link} class="clip" title={text}>
            <bdi>{text}</bdi>
          </a>
        </td>
      ))}
    </tr>
  );
}
