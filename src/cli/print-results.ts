import type { SubagentResult } from '../contract/result.js';
import { formatOf, type OutputFlags } from './flags.js';
import { formatter, InOrder } from './output/results.js';
import { print } from './output/streams.js';
import type { Tally } from './output/summary.js';

/** Writes results in the format and order that the flags ask for, and counts them. */
export async function printResults(
  results: AsyncIterable<SubagentResult>,
  flags: OutputFlags,
  tally: Tally,
  write = print,
): Promise<void> {
  const format = formatter(formatOf(flags));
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
