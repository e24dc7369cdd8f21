import type { VNode } from 'preact';
import { tokensOf } from '../../../contract/usage.js';
import { compact, count, duration } from '../format.js';
import type { Row } from '../model/row.js';
import type { Line } from '../model/tree.js';
import { chosenChild, collapsed, isLive, open, openUntil, range, toggled } from '../state.js';

export const ROW_HEIGHT = 28;
const INDENT = 16;

export const percentAt = (at: number): number => (100 * (at - range.value.from)) / (range.value.to - range.value.from);

export function TimelineRow({ line: { row, level, matches }, place }: { line: Line; place: number }): VNode {
  const { id, label, provider, where, usage, mode } = row.summary;
  const status = row.status(isLive.value);
  const isParent = row.children.length > 0;
  const isCollapsed = collapsed.value.has(id);
  const elapsed = row.elapsed(openUntil(row));
  function onClick({ target }: MouseEvent): void {
    if (isParent && (target as Element).matches('.twist')) collapsed.value = toggled(collapsed.value, id);
    else open(id);
  }
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree has the focus and the keys
    <div
      id={`row-${id}`}
      class={`columns row${matches ? '' : ' context'}`}
      role="treeitem"
      aria-level={level + 1}
      aria-selected={id === chosenChild.value}
      aria-expanded={isParent ? !isCollapsed : undefined}
      style={{ top: `${place * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
      title={[label, row.note].filter(Boolean).join('\n')}
      onClick={onClick}
    >
      <span class="name" style={{ paddingLeft: `${level * INDENT}px` }}>
        <i class="twist" />
        <bdi class="clip">{label}</bdi>
        {isParent && <small>{count(row.children.length)}</small>}
        {provider !== 'spawn' && <small class="tag">{provider}</small>}
        {where && <small class="tag clip">{where}</small>}
        {row.takesMessages && <small title="Takes messages">@</small>}
      </span>
      <span class="status" data-status={status}>
        {mode !== 'client' && <i class="dot" />}
        {mode !== 'client' && status}
      </span>
      <span class="figure">{tokensOf(usage) > 0 && compact(tokensOf(usage))}</span>
      <span class="figure">{elapsed > 0 && duration(elapsed)}</span>
      <span class="track">
        {bars(row)}
        {!row.isOpen && status !== 'completed' && (
          <small class="why clip" style={{ left: `${Math.max(0, Math.min(100, percentAt(row.at)))}%` }}>
            {row.note}
          </small>
        )}
      </span>
    </div>
  );
}

function bars(row: Row): (VNode | false)[] {
  return row.segments.map(({ phase, from, to, outcome }, index) => {
    const [left, right] = [Math.max(0, percentAt(from)), Math.min(100, percentAt(to ?? openUntil(row)))];
    const isWork = phase === 'running' || phase === 'waiting';
    return (
      left <= right && (
        <i
          key={index}
          class={`bar ${phase}`}
          data-status={isWork ? (outcome ?? (isLive.value ? phase : 'suspended')) : phase}
          style={{ left: `${left}%`, width: `${right - left}%` }}
        />
      )
    );
  });
}
