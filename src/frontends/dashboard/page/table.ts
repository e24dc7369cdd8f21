// What is asked of the run's table. It is all in the address.
import { computed } from '@preact/signals';
import { attempt } from '../../../util/errors.js';
import { address, queryOf } from './address.js';
import { runId, show } from './state.js';

/** By column. */
export const filters = computed(
  (): Record<string, string> => attempt(() => JSON.parse(address.value.where ?? '')) ?? {},
);

export const isFiltered = computed(() => Boolean(address.value.search || address.value.where || address.value.wrong));

/** Typing in a filter is one step for Back. */
export function setFilter(column: string, filter: string): void {
  const kept = Object.entries({ ...filters.value, [column]: filter }).filter(([, text]) => text);
  const where = kept.length > 0 ? JSON.stringify(Object.fromEntries(kept)) : undefined;
  show({ where }, filter && Object.hasOwn(filters.value, column) ? 'replace' : 'push');
}

export const clearFilters = (): void => show({ search: undefined, where: undefined, wrong: undefined });

/** Of the API, for the rows that the filters leave, in their order. */
export function tablePath(route: 'table' | 'values' | 'download', more: Record<string, string> = {}): string {
  const { search, where, wrong, by, descending } = address.value;
  return `runs/${runId.value}/${route}?${queryOf({ search, where, wrong, sort: by, descending, ...more })}`;
}
