import type { SubagentResult } from '../../contract/result.js';
import type { Marked } from '../../output/columns.js';
import { dataFormatter, type Formatter, withCommas } from '../../output/formatter.js';
import { InOrder } from '../../output/in-order.js';
import { StoreView } from '../../runtime/read/view.js';
import { formatOf, type OutputFlags } from './flags.js';
import { Gathered } from './output/gathered.js';
import { answerText, factsText, resultText } from './output/results.js';
import { note, print } from './output/streams.js';
import type { ResultTally } from './output/summary.js';
import { painterFor } from './output/text.js';
import { RunOutput } from './run-output.js';
import { saveOutput } from './save-output.js';

interface Printing {
  write?(text: string): Promise<void>;
  say?(line: string): void;
  /** What to say once every task has its result. */
  afterLast?: string;
}

export interface Printable {
  run: string;
  results: AsyncIterable<SubagentResult>;
  flags: OutputFlags;
  /** The user asked for the results so far, so `--output` does not wait for the rest. */
  mayBePartial?: boolean;
}

/** What a result adds to standard output, and to standard error. */
type Routed = { out?: string; aside?: string };

export async function printResults(
  { run, results, flags, mayBePartial }: Printable,
  state: string,
  tally: ResultTally,
  { write = print, say = note, afterLast }: Printing = {},
): Promise<void> {
  const view = StoreView.open(state);
  let output: RunOutput;
  try {
    output = new RunOutput(view, run, flags);
  } finally {
    await view?.close();
  }
  const table = output.file ? undefined : formatterFor(flags, output);
  const route = routerFor(flags, output, table);
  const order = (flags.ordered || flags.join) && !output.file ? new InOrder() : undefined;
  const gathered = new Gathered(write);
  const sayInTurn = async (line: string): Promise<void> => {
    await gathered.flush();
    say(line);
  };
  const show = async (results: Iterable<SubagentResult>): Promise<void> => {
    for (const result of results) {
      const selected = output.take(result);
      const { out, aside } = selected ? route(selected) : {};
      if (out) await gathered.add(out);
      if (aside) await sayInTurn(aside.trimEnd());
    }
  };
  try {
    for await (const result of results) {
      if (result.suspended) continue;
      tally.add(result);
      await show(order?.add(result) ?? [result]);
      if (afterLast && tally.done === tally.tasks) await sayInTurn(afterLast);
    }
  } finally {
    await show(order?.rest() ?? []);
    if (table?.end) await gathered.add(table.end());
    await gathered.flush();
    tally.remarks.push(...output.remarks());
  }
  if (!output.file) return;
  if (tally.done < tally.tasks && !mayBePartial)
    return void tally.remarks.push(`${output.file.name} was not written, since the run is not finished.`);
  const { remark, isSaved } = await saveOutput(output, output.file, state, run);
  tally.remarks.push(remark);
  tally.isOutputLost = !isSaved;
}

/** Nothing for the text that people read. */
function formatterFor(flags: OutputFlags, { shape }: RunOutput): Formatter | undefined {
  switch (formatOf(flags)) {
    case 'json':
      return dataFormatter('jsonl', shape);
    case 'csv':
      return dataFormatter('csv', withCommas(shape));
    case 'text':
      return shape.joined && dataFormatter(shape.joined.format === 'xlsx' ? 'csv' : shape.joined.format, shape);
  }
}

function routerFor(flags: OutputFlags, output: RunOutput, table: Formatter | undefined): (result: Marked) => Routed {
  const { file, hasOneAnswer } = output;
  const aside = (result: Marked): Routed => ({ aside: resultText(result, painterFor(process.stderr)) });
  // A reduce is no row of a table, but a program that reads whole results gets it as the last.
  if (table) return (result) => (result.reduced && !isWhole(flags) ? aside(result) : { out: table.format(result) });
  const isForPeople = process.stdout.isTTY || flags.format === 'text';
  if (!file && (isForPeople || !hasOneAnswer)) return (result) => ({ out: resultText(result) });
  return (result) => {
    if (result.stopReason !== 'completed') return aside(result);
    if (!output.isTheAnswer(result)) return {};
    const isInFile = file && !(file.format && result.reduced);
    return { out: isInFile ? undefined : answerText(result), aside: factsText(result) };
  };
}

const isWhole = (flags: OutputFlags): boolean => formatOf(flags) === 'json' && !flags.join;
