import type { VNode } from 'preact';
import { STOP_REASONS } from '../../../../contract/result.js';
import type { Status } from '../model/row.js';

export const STATUS_ORDER: Status[] = [...STOP_REASONS, 'running', 'waiting', 'awaiting', 'suspended', 'queued'];

/** One bar, divided by how many children have each status. */
export const Progress = ({ sizeOf }: { sizeOf(status: Status): number }): VNode => (
  <span class="progress">
    {STATUS_ORDER.filter(sizeOf).map((status) => (
      <i key={status} data-status={status} style={{ flexGrow: sizeOf(status) }} />
    ))}
  </span>
);
