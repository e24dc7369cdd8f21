import type { SubagentResult } from '../../contract/result.js';
import type { StoreReader } from '../../store/reader.js';
import { sleep } from '../../util/abort.js';
import { stateOf } from './status.js';

const POLL_MS = 100;

/** The latest result of each task. With `wait`, also the rest as they come, while the run is running. It starts nothing. */
export async function* storedResults(
  store: StoreReader,
  run: string,
  { wait, signal }: { wait?: boolean; signal: AbortSignal },
): AsyncGenerator<SubagentResult, void> {
  // A continuable task that takes another turn meanwhile would come up again.
  const given = new Set<number>();
  for (let after = 0; !signal.aborted; await sleep(POLL_MS, signal)) {
    // Asked before reading, so that the last results are not missed.
    const goesOn = wait && (await stateOf(store, run)).state === 'running';
    if (signal.aborted) return;
    for (const { cursor, row, result } of store.results(run, after)) {
      after = cursor;
      if (!given.has(row)) yield result;
      given.add(row);
      if (signal.aborted) return;
    }
    if (!goesOn) return;
  }
}
