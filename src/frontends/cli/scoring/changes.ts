import { invalid } from '../../../contract/errors.js';
import type { SubagentResult } from '../../../contract/result.js';
import { answerIn, type Marks } from '../../../output/columns.js';
import type { StoredRun, StoreView } from '../../../runtime/read/view.js';
import { asText, canonical } from '../../../util/answers.js';
import { digestOf } from '../../../util/files/digest.js';
import { isObject } from '../../../util/objects.js';
import { counted } from '../output/text.js';

export interface Changes {
  /** By a result's id, the earlier answer that it differs from. */
  before: Map<string, Marks['before']>;
  summary: string;
}

interface Row extends NonNullable<Marks['before']> {
  id: string;
  label: string;
  input: string | undefined;
}

/** A new prompt may change a row's label, and a mended cell its input, so a row is known by both, and then by either. */
const WAYS_TO_KNOW: ((row: Row) => string | undefined)[] = [
  ({ label, input }) => `${input} ${label}`,
  ({ input }) => input,
  ({ label }) => label,
];

/** Compares a run's answers with those of the run of the same name before it. */
export function changesIn(view: StoreView, { id, naming }: StoredRun): Changes {
  if (!naming?.name) throw invalid('--changed compares the runs of one name, and this one was started without --name.');
  const namesakes = view.stored.runs().filter((run) => run.naming?.name === naming.name && run.status !== 'loading');
  const earlier = namesakes[namesakes.findIndex((run) => run.id === id) + 1];
  if (!earlier) throw invalid(`There is no earlier run named ${naming.name} to compare with.`);

  const rowsOf = (run: string): Set<Row> => new Set(Array.from(view.resultsInOrder(run), toRow));
  const [now, then] = [rowsOf(id), rowsOf(earlier.id)];
  const total = now.size;
  const before: Changes['before'] = new Map();
  for (const [row, { stopReason, output, structured }] of takePairs(now, then)) {
    const old = { stopReason, output, structured };
    if (textOf(row) !== textOf(old)) before.set(row.id, old);
  }
  const sentences = [
    `${before.size} of ${counted(total - now.size, 'answer')} changed since the run ${earlier.id}.`,
    ...(now.size > 0 ? [`That run has no result for ${counted(now.size, 'other task')}.`] : []),
  ];
  return { before, summary: sentences.join(' ') };
}

/** Takes the rows that match out of both sets. Rows that look alike are paired in their order. */
function* takePairs(now: Set<Row>, then: Set<Row>): Generator<[Row, Row]> {
  for (const keyOf of WAYS_TO_KNOW) {
    const alike = new Map<string | undefined, Row[]>();
    for (const row of [...then].reverse()) {
      const key = keyOf(row);
      if (key !== undefined && !alike.get(key)?.push(row)) alike.set(key, [row]);
    }
    for (const row of now) {
      const old = alike.get(keyOf(row))?.pop();
      if (old && now.delete(row) && then.delete(old)) yield [row, old];
    }
  }
}

function toRow({ id, label, input, stopReason, output, structured }: SubagentResult): Row {
  // A row that was kept for --join has the space around its cells, and columns with no name.
  const cells = isObject(input)
    ? Object.entries(input).flatMap(([key, value]) => (key[0] === '#' ? [] : `${key} ${asText(value).trim()}`))
    : input;
  return { id, label, input: cells === undefined ? cells : digestOf(cells), stopReason, output, structured };
}

const textOf = (result: NonNullable<Marks['before']>): string =>
  `${result.stopReason} ${canonical(asText(answerIn(result)))}`;
