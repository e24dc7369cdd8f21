import type { ComponentChildren, VNode } from 'preact';
import { sizeOf } from '../model/tree.js';
import { counts, run, search, show, view } from '../state.js';
import { Progress } from './progress.js';

/** Above either view: the run's progress, the choice of view, that view's own chips, and the search. */
export function Toolbar({ searches, children }: { searches: string; children: ComponentChildren }): VNode {
  const views = run.value?.views ?? [];
  return (
    <section class="filters" aria-label="Filters">
      <Progress sizeOf={(status) => sizeOf(counts.value.get(status))} />
      <div class="chips">
        {views.length > 1 && (
          <span class="views">
            {views.map((name) => (
              <Chip key={name} isOn={view.value === name} toggle={() => show({ view: name })}>
                {name === 'table' ? 'Table' : 'Timeline'}
              </Chip>
            ))}
          </span>
        )}
        {children}
      </div>
      <input
        id="search"
        type="search"
        placeholder="Search"
        aria-label={`Search ${searches}`}
        value={search.value}
        onInput={({ currentTarget: { value } }) => show({ search: value }, search.value && value ? 'replace' : 'push')}
      />
    </section>
  );
}

interface ChipProps {
  title?: string;
  isOn: boolean;
  toggle(): void;
  children: ComponentChildren;
}

export const Chip = ({ title, isOn, toggle, children }: ChipProps): VNode => (
  <button type="button" title={title} aria-pressed={isOn} onClick={toggle}>
    {children}
  </button>
);
