import { invalid } from '../../contract/errors.js';
import type { Correction, Told } from '../../contract/question.js';
import { countListeners } from '../../store/progress.js';
import type { StoreReader } from '../../store/reader.js';
import type { RunRecord } from '../../store/records.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { isOpen } from '../child/status.js';
import type { Registry } from '../plan/registry.js';
import type { RunParts } from '../run/runs.js';

/** Each is a part of every later request of every child. */
const MAX_CORRECTIONS = 1000;

export function withCorrection(
  { id: run, told = {} }: RunRecord,
  id: string,
  correction: Correction,
): RunRecord['told'] {
  if (Object.keys(told).length >= MAX_CORRECTIONS && !told[id])
    throw invalid(`The run ${run} has had ${MAX_CORRECTIONS} corrections, which is the most; start a new one.`);
  return { ...told, [id]: correction };
}

/** Who a correction is for, among the children that are not `inMemory`. */
export function toldInStore(store: StoreReader, run: string, { child }: Correction, inMemory: string[] = []): Told {
  const { open, ended } = countListeners(store, run, child, inMemory);
  return { told: open, ended, missed: 0 };
}

/** Adds a correction to a run that we own. It is counted in the same tick, so no child ends between the two. */
export async function tell(
  { store, trees, runs, registry }: RunParts & { registry: Registry },
  run: RunState,
  id: string,
  correction: Correction,
): Promise<Told> {
  const saved = runs.update(run, { told: withCorrection(run.record, id, correction) });
  const inMemory = trees.all.filter((child) => child.run === run);
  const counts = toldInStore(
    store.read,
    run.id,
    correction,
    inMemory.map(({ id }) => id),
  );
  for (const child of inMemory) {
    if (!isFor(child, correction)) continue;
    const { status, descriptor, isEnding } = child;
    const isDeaf = descriptor.remote || (status.started && !registry.providerOf(child)?.prepareContinuable);
    counts[!isOpen(status) || status.stop || isEnding ? 'ended' : isDeaf ? 'missed' : 'told']++;
    child.changes.notify();
  }
  await saved;
  await store.commit();
  return counts;
}

const isFor = ({ id, kind, parent }: Child, { child }: Correction): boolean =>
  kind.callsModel && (child === undefined || child === id || (child === parent?.id && !parent.kind.callsModel));
