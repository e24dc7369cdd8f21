import type { LoggedEvent } from '../contract/log.js';
import type { SubagentResult } from '../contract/result.js';
import { formatOf, type OutputFlags } from './flags.js';
import { formatter, InOrder } from './output/results.js';
import { print } from './output/streams.js';
import type { Tally } from './output/summary.js';

export interface Printable {
  run: string;
  results: AsyncIterable<SubagentResult>;
  flags: OutputFlags;
}

/** Writes results in the format and order that the flags ask for, and counts them. */
export async function printResults(
  { run, results, flags }: Printable,
  store: { history(id: string): LoggedEvent[] | Promise<LoggedEvent[]> },
  tally: Tally,
  write = print,
): Promise<void> {
  const [first] = formatOf(flags) === 'csv' ? await store.history(`${run}-0`) : [];
  const schema = first?.type === 'descriptor' ? first.descriptor.profile.outputSchema : undefined;
  const format = formatter(formatOf(flags), Object.keys(schema?.properties ?? {}));
  const order = flags.ordered ? new InOrder() : undefined;
  try {
    for await (const result of results) {
      if (result.suspended) continue;
      tally.add(result);
      for (const due of order?.add(result) ?? [result]) await write(format(due));
    }
  } finally {
    for (const due of order?.rest() ?? []) await write(format(due));
  }
}
