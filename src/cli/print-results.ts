import { shownOutputSchema } from '../contract/child.js';
import type { SubagentResult } from '../contract/result.js';
import { readStore } from '../store/reader.js';
import { formatOf, type OutputFlags } from './flags.js';
import { formatter, InOrder } from './output/results.js';
import { print } from './output/streams.js';
import type { ResultTally } from './output/summary.js';

export interface Printable {
  run: string;
  results: AsyncIterable<SubagentResult>;
  flags: OutputFlags;
}

export async function printResults(
  { run, results, flags }: Printable,
  state: string,
  tally: ResultTally,
  write = print,
): Promise<void> {
  const format = formatter(formatOf(flags), flags.format === 'csv' ? schemaFields(state, run) : []);
  const order = flags.ordered ? new InOrder() : undefined;
  const show = async (results: SubagentResult[]): Promise<void> => {
    for (const result of results) if (!flags.failed || result.stopReason !== 'completed') await write(format(result));
  };
  try {
    for await (const result of results) {
      if (result.suspended) continue;
      tally.add(result);
      await show(order?.add(result) ?? [result]);
    }
  } finally {
    await show(order?.rest() ?? []);
  }
}

/** Of the first task's output schema. The first result cannot tell them, since its task may have failed. */
function schemaFields(state: string, run: string): string[] {
  const store = readStore(state);
  const [task] = store?.tasks(run) ?? [];
  const first = task && store?.history(task.id, 0, 1)[0];
  store?.close();
  return Object.keys((first?.type === 'descriptor' && shownOutputSchema(first.descriptor.profile)?.properties) || {});
}
