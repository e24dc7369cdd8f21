import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { SubagentResult } from '../../../src/contract/result.js';
import { NO_USAGE } from '../../../src/contract/usage.js';
import { type Activity, frame } from '../../../src/frontends/cli/output/frame.js';
import { resultText } from '../../../src/frontends/cli/output/results.js';
import { dataFormatter } from '../../../src/output/formatter.js';
import { InOrder } from '../../../src/output/in-order.js';

const result = (fields: Partial<SubagentResult>): SubagentResult => ({
  ...{ id: 'c', run: 'r', index: 0, label: 'l', provider: 'spawn', turn: 1, stopReason: 'completed', output: '' },
  ...{ structured: null, artifacts: [], diagnostic: null, durationMs: 1, usage: NO_USAGE, treeUsage: NO_USAGE },
  ...fields,
});

const hostile = fc
  .array(
    fc.constantFrom(
      '\x1b',
      '[',
      ']',
      '2J',
      '\x07',
      '\x9b',
      '\0',
      '\r',
      '\n',
      '\t',
      ' ',
      '=',
      '+',
      '-',
      '@',
      '"',
      ',',
      'é',
    ),
  )
  .map((parts) => parts.join(''));

describe('results', () => {
  it('hold no control character in any format, and no formula in CSV', () => {
    fc.assert(
      fc.property(hostile, (text) => {
        const written = result({ label: text, output: text, diagnostic: text, input: text, structured: { text } });
        const plain = resultText(written);
        const [json, csv] = (['jsonl', 'csv'] as const).map((format) =>
          dataFormatter(format, { fields: [] }).format(written),
        );
        expect(plain + json + csv).not.toMatch(/[^\P{Cc}\t\n]/u);
        expect(JSON.parse(json)).toEqual(written);
        const rows = parse(csv, { bom: true });
        expect(rows).toHaveLength(2);
        expect(rows.flat().filter((cell) => /^\s*[=+\-@]/.test(cell))).toEqual([]);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it('come out in order, whichever of them arrive and however', () => {
    fc.assert(
      fc.property(fc.shuffledSubarray([0, 1, 2, 3, 4, 5, 6]), fc.nat(7), (indexes, maxInMemory) => {
        const order = new InOrder(maxInMemory);
        const out = [...indexes.flatMap((index) => [...order.add(result({ index }))]), ...order.rest()];
        expect(out).toEqual(indexes.toSorted().map((index) => result({ index })));
      }),
      { seed: 1 },
    );
  });
});

describe('the live view', () => {
  it('fits the screen, and looks only at the children that it shows', () => {
    let looked = 0;
    function* roots(): Generator<Activity> {
      for (; ; looked++)
        yield {
          label: 'x'.repeat(200),
          startedAt: 0,
          steps: 1,
          tokens: 5,
          doing: 'grep',
          waiting: false,
          children: new Set(),
        };
    }
    const counts = { tasks: 9000, done: 4000, failed: 1, active: 5000, waiting: 2, usage: { ...NO_USAGE, cost: 1.5 } };
    const snapshot = {
      ...counts,
      now: 1000,
      elapsedMs: 1000,
      leftMs: 30_000,
      holdups: ['Rate limited.'],
      roots: roots(),
    };
    const lines = frame(snapshot, { columns: 80, rows: 12 }, (_, text) => text);
    expect(Math.max(lines.length, looked)).toBeLessThan(12);
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
    expect(lines.join('\n')).toMatch(
      /and 4,996 more\n\n! Rate limited.\n.* 4,000\/9,000.*\n4,998 running · 2 waiting.*\$1\.50.*about 30s left/,
    );
  });
});
