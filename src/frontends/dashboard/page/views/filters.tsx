import type { VNode } from 'preact';
import { count, counted } from '../format.js';
import type { Status } from '../model/row.js';
import {
  counts,
  follows,
  mayFollow,
  mergeable,
  merged,
  mergedFilter,
  show,
  statuses,
  toggled,
  zoom,
} from '../state.js';
import { STATUS_ORDER } from './progress.js';
import { Chip, Toolbar } from './toolbar.js';

/** What the timeline can be narrowed to. */
export function Filters(): VNode {
  const present = STATUS_ORDER.filter((status) => counts.value.has(status) || statuses.value.has(status));
  return (
    <Toolbar searches="labels, ids, models, providers and results">
      {present.map((status) => (
        <StatusChip key={status} status={status} />
      ))}
      <MergedChips />
      {mayFollow.value && (
        <Chip
          title="Scroll along with the children that are running"
          isOn={follows.value}
          toggle={() => {
            follows.value = !follows.value;
          }}
        >
          Follow
        </Chip>
      )}
      {zoom.value && (
        <Chip
          isOn
          toggle={() => {
            zoom.value = undefined;
          }}
        >
          Reset zoom
        </Chip>
      )}
    </Toolbar>
  );
}

/** Tasks are counted apart from the children that they started, so that the number is the one in `offshoot results`. */
function StatusChip({ status }: { status: Status }): VNode {
  const { tasks = 0, delegated = 0 } = counts.value.get(status) ?? {};
  return (
    <Chip
      title={delegated > 0 ? `${counted(tasks, 'task')}, and ${count(delegated)} delegated` : undefined}
      isOn={statuses.value.has(status)}
      toggle={() => show({ status: [...toggled(statuses.value, status)].join() })}
    >
      <i class="dot" data-status={status} />
      {status} <b>{tasks === 0 && delegated > 0 ? `+${count(delegated)}` : count(tasks)}</b>
      {tasks > 0 && delegated > 0 && <small> +{count(delegated)}</small>}
    </Chip>
  );
}

function MergedChips(): VNode {
  const merges = mergeable.value.flatMap(({ id }) => merged.value.get(id) ?? []);
  const branches = [...new Set(merges.map(({ branch }) => branch))];
  const chips = [
    ['yes', branches.length === 1 ? `merged into ${branches[0]}` : 'merged', merges.length],
    ['no', 'not merged', mergeable.value.length - merges.length],
  ] as const;
  return (
    <>
      {chips.map(([value, name, size]) => {
        const isOn = mergedFilter.value === value;
        return (
          (size > 0 || isOn) && (
            <Chip key={value} isOn={isOn} toggle={() => show({ merged: isOn ? undefined : value })}>
              {name} <b>{count(size)}</b>
            </Chip>
          )
        );
      })}
    </>
  );
}
