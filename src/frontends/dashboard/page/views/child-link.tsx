import type { VNode } from 'preact';
import { address, fragmentOf } from '../address.js';
import { focus } from '../focus.js';
import { loaded, open, runId } from '../state.js';

const hrefOf = (child: string): string => fragmentOf({ ...address.value, run: runId.value, child });

/** Makes a list's row a link. A plain click leaves the focus on the list, since a row goes when it scrolls away. */
export const rowLink = (child: string, act: (event: MouseEvent) => void = () => open(child)) => ({
  href: hrefOf(child),
  tabIndex: -1,
  draggable: false,
  onClick(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    focus('list');
    act(event);
  },
});

/** A child of the run that is shown, by its label. */
export const ChildLink = ({ id }: { id: string }): VNode => (
  <a class="link" href={hrefOf(id)}>
    <bdi>{loaded.value.tree.rows.get(id)?.summary.label ?? id}</bdi>
  </a>
);
