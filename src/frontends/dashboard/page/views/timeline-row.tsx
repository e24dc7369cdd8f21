import type { VNode } from 'preact';
import { compact, count, dollars } from '../format.js';
import { isWork, type Row } from '../model/row.js';
import type { Line } from '../model/tree.js';
import {
  chosenChild,
  collapsed,
  FIGURES,
  isLive,
  leftOut,
  merged,
  open,
  openUntil,
  range,
  toggled,
  waitsFor,
} from '../state.js';
import { rowLink } from './child-link.js';
import { Label } from './label.js';
import { timeOf } from './meters.js';
import { rowBox } from './viewport.js';

const INDENT = 16;
/** In percent of the time axis. After a bar that ends later, a diagnostic would be cut to a word. */
const NOTE_FITS_BEFORE = 70;

export const percentAt = (at: number): number => (100 * (at - range.value.from)) / (range.value.to - range.value.from);

export function TimelineRow({ line: { row, level, matches }, place }: { line: Line; place: number }): VNode {
  const { id, label, mode } = row.summary;
  const { tokens, cost } = row.total;
  const status = row.status(isLive.value);
  const isParent = row.children.length > 0;
  const isCollapsed = collapsed.value.has(id);
  const elapsed = FIGURES.time(row);
  const why = whyOf(row);
  // What a child waits for is always shown, if need be over the end of its bar.
  const noteAt = Math.max(0, Math.min(percentAt(row.at), row.isOpen ? NOTE_FITS_BEFORE / 2 : 100));
  const totalled = isParent ? ' total' : '';
  function onClick({ target }: MouseEvent): void {
    if (isParent && (target as Element).matches('.twist')) collapsed.value = toggled(collapsed.value, id);
    else open(id);
  }
  return (
    <a
      {...rowLink(id, onClick)}
      id={`row-${id}`}
      class={`columns row${matches ? '' : ' context'}`}
      role="treeitem"
      aria-level={level + 1}
      aria-selected={id === chosenChild.value}
      aria-expanded={isParent ? !isCollapsed : undefined}
      style={rowBox(place)}
      title={[label, why ?? row.note].filter(Boolean).join('\n')}
    >
      <span class="name" style={{ paddingLeft: `${level * INDENT}px` }}>
        <i class="twist" />
        <Label text={label} />
        <Tags row={row} version={row.version} />
      </span>
      <span class="status" data-status={status}>
        {mode !== 'client' && <i class="dot" />}
        {mode !== 'client' && status}
      </span>
      <span class={`figure tokens${totalled}`}>{tokens > 0 && compact(tokens)}</span>
      <span class={`figure cost${totalled}`}>{cost > 0 && dollars(cost)}</span>
      <span class="figure">{(elapsed > 0 || row.wasCutOff(isLive.value)) && timeOf(row, elapsed)}</span>
      <span class="track">
        {bars(row)}
        {why && noteAt < NOTE_FITS_BEFORE && (
          <small class="why clip" style={{ left: `${noteAt}%`, maxWidth: `${100 - noteAt}%` }}>
            {why}
          </small>
        )}
      </span>
    </a>
  );
}

/** What it waits for, or what went wrong. */
function whyOf(row: Row): string | undefined {
  if (row.isOpen) return waitsFor(row);
  return row.summary.stopReason === 'completed' ? (leftOut(row)?.diagnostic ?? undefined) : row.note;
}

function Tags({ row }: { row: Row; version: number }): VNode {
  const { provider, where, phase } = row.summary;
  const { check, children } = row;
  const [merge, refusal] = [merged.value.get(row.id), leftOut(row)];
  return (
    <>
      {children.length > 0 && <small>{count(children.length)}</small>}
      {phase && <small class="tag clip">{phase}</small>}
      {provider !== 'spawn' && <small class="tag">{provider}</small>}
      {where && <small class="tag clip">{where}</small>}
      {row.takesMessages && <small title="Takes messages">@</small>}
      {row.isReused && <small class="tag">reused</small>}
      {check && !refusal && (
        <small
          class="tag"
          data-status={check.passed ? 'completed' : 'check-failed'}
          title={`The check ${check.passed ? 'passed' : 'failed'} in round ${check.round}`}
        >
          {check.passed ? '✓' : '✗'}
          {check.round > 1 && ` ${check.round}`}
        </small>
      )}
      {refusal && (
        <small
          class="tag"
          data-status={refusal.status === 'skipped' ? 'timeout' : 'error'}
          title={refusal.diagnostic ?? undefined}
        >
          not merged
        </small>
      )}
      {merge && (
        <small class="tag" data-status="completed" title={`Merged into ${merge.branch}`}>
          merged
        </small>
      )}
    </>
  );
}

function bars(row: Row): (VNode | false)[] {
  return row.segments.map((segment, index) => {
    const { activity, from, to, outcome } = segment;
    const [left, right] = [Math.max(0, percentAt(from)), Math.min(100, percentAt(to ?? openUntil(row)))];
    return (
      left <= right && (
        <i
          key={index}
          class={`bar ${activity}`}
          data-status={isWork(segment) ? (outcome ?? (isLive.value ? activity : 'suspended')) : activity}
          style={{ left: `${left}%`, width: `${right - left}%` }}
        />
      )
    );
  });
}
