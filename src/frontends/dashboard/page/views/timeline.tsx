import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { focus } from '../focus.js';
import { duration } from '../format.js';
import { ticks } from '../model/series.js';
import {
  chosenChild,
  collapsed,
  type FIGURES,
  follows,
  front,
  lines,
  loaded,
  open,
  origin,
  range,
  search,
  show,
  sort,
  toggled,
  totals,
} from '../state.js';
import { percentAt, TimelineRow } from './timeline-row.js';
import { moveOf, OVERSCAN, ROW_HEIGHT, useViewport } from './viewport.js';

function stopFollowing(): void {
  follows.value = false;
}

/** The delegation tree, with a bar for each child. Only the rows in view exist. */
export function Timeline(): VNode {
  const { scroller, top, height, width, measure, reveal } = useViewport();
  const all = lines.value;
  const chosen = chosenChild.value;
  const index = chosen === undefined ? -1 : all.findIndex(({ row }) => row.id === chosen);

  useLayoutEffect(() => scroller.current?.scrollTo(0, 0), [sort.value, search.value]);
  useLayoutEffect(() => {
    if (index >= 0) reveal(index);
  }, [chosen, index >= 0, height]);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLDivElement;
    // Rows hold still under the pointer, so that they can be clicked.
    if (front.value < 0 || element.matches(':hover')) return;
    element.scrollTop = (front.value + 3 - Math.floor(element.clientHeight / ROW_HEIGHT)) * ROW_HEIGHT;
  }, [front.value, all]);

  const page = Math.floor(height / ROW_HEIGHT);
  const topmost = Math.max(0, Math.min(Math.ceil(top / ROW_HEIGHT), all.length - page));
  const first = Math.max(0, topmost - OVERSCAN);
  const times = ticks(range.value, origin.value, Math.max(2, width / 170));

  function onKeyDown(event: KeyboardEvent): void {
    const row = all[index]?.row;
    const move = moveOf(event, page);
    const step = (id: string | undefined): void => open(id, row ? 'replace' : 'push');
    const goTo = (place: number): void => step(all[Math.max(0, Math.min(all.length - 1, place))]?.row.id);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (move !== undefined) goTo(row ? index + move : topmost);
    else if (event.key === 'Home' || event.key === 'End') goTo(event.key === 'Home' ? 0 : all.length);
    else if (event.key === 'Enter' && row) focus('detail');
    else if (row && (event.key === 'ArrowLeft' || event.key === 'ArrowRight')) {
      const isExpanded = !collapsed.value.has(row.id);
      const closes = event.key === 'ArrowLeft';
      if (row.children.length > 0 && isExpanded === closes) collapsed.value = toggled(collapsed.value, row.id);
      else step(((closes ? row.parent : row.children[0]) ?? row).id);
    } else return;
    event.preventDefault();
    stopFollowing();
  }

  return (
    <section class={totals.value.cost > 0 ? 'timeline priced' : 'timeline'}>
      <div class="columns head">
        <span>Child</span>
        <span>Status</span>
        <SortBy name="tokens" />
        <SortBy name="cost" />
        <SortBy name="time" />
        <span class="track" aria-hidden="true">
          {times.map((at) => (
            <span key={at} style={{ left: `${percentAt(at)}%` }}>
              {percentAt(at) < 92 && duration(at - origin.value)}
            </span>
          ))}
        </span>
      </div>
      <div
        id="list"
        ref={scroller}
        role="tree"
        tabIndex={0}
        aria-label="Children"
        aria-activedescendant={index >= 0 ? `row-${chosen}` : undefined}
        onScroll={measure}
        onWheel={stopFollowing}
        onPointerDown={stopFollowing}
        onKeyDown={onKeyDown}
      >
        <div class="rows" style={{ height: `${all.length * ROW_HEIGHT}px` }}>
          <div class="columns grid" aria-hidden="true">
            <span class="track">
              {times.map((at) => (
                <span key={at} style={{ left: `${percentAt(at)}%` }} />
              ))}
            </span>
          </div>
          {all.slice(first, topmost + page + OVERSCAN).map((line, offset) => (
            <TimelineRow key={line.row.id} line={line} place={first + offset} />
          ))}
        </div>
        {all.length === 0 && loaded.value.isWhole && <p class="empty">No child matches.</p>}
      </div>
    </section>
  );
}

/** One press puts the highest first, the next the lowest, and a third goes back to the order in which they were made. */
function SortBy({ name }: { name: keyof typeof FIGURES }): VNode {
  const steps = [name, `-${name}`];
  const step = steps.indexOf(sort.value ?? '');
  return (
    <button
      type="button"
      class={`figure ${name}`}
      aria-label={`Sort by ${name}`}
      aria-pressed={step >= 0}
      title={name === 'time' ? undefined : "A parent's figure includes its children's"}
      onClick={() => show({ sort: steps[step + 1] })}
    >
      {['↓', '↑'][step]}
      {name}
    </button>
  );
}
