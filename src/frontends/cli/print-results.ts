import type { Layout } from '../../config/tasks.js';
import { shownOutputSchema } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { SubagentResult } from '../../contract/result.js';
import { StoreView } from '../../runtime/read/view.js';
import { formatOf, type OutputFlags } from './flags.js';
import { type Formatter, formatter, InOrder } from './output/results.js';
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
  const { format, end } = await formatterFor(flags, state, run);
  const order = flags.ordered || flags.join ? new InOrder() : undefined;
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
    if (end) await write(end());
  }
}

async function formatterFor(flags: OutputFlags, state: string, run: string): Promise<Formatter> {
  const format = formatOf(flags);
  if (!flags.join && format !== 'csv') return { format: formatter(format) };
  const view = StoreView.open(state);
  // Of the first task's output schema. The first result cannot tell them, since its task may have failed.
  const [first, launch] = [view?.firstTask(run), view?.stored.run(run)?.launch];
  const fields = Object.keys((first && shownOutputSchema(first.profile)?.properties) || {});
  await view?.close();
  if (!flags.join) return { format: formatter(format, fields) };
  const { layout } = (launch ?? {}) as { layout?: Layout };
  if (!layout) throw invalid('--join needs a run that was started on a file, with --join or a template.');
  const chosen = { text: layout.format, json: 'jsonl', csv: 'csv' } as const;
  const table = layout.table && format === 'csv' ? { ...layout.table, delimiter: ',' } : layout.table;
  return (await import('./output/join.js')).joinFormatter({ ...layout, table, format: chosen[format] }, fields);
}
