import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { openTasks } from '../../src/config/tasks.js';
import { NO_USAGE } from '../../src/contract/usage.js';
import { formatToWrite, saveResults } from '../../src/output/file.js';
import { fieldsOfSchema } from '../../src/util/fields.js';

const folder = mkdtempSync(join(tmpdir(), 'offshoot-output-'));
afterAll(() => rmSync(folder, { recursive: true }));

const result = (fields) => ({
  stopReason: 'completed',
  structured: null,
  artifacts: [],
  treeUsage: NO_USAGE,
  ...fields,
});

async function read(file: string, template: string, keepsItems = false) {
  const { layout, tasks } = await openTasks(join(folder, file), { template, keepsItems });
  const all = [];
  for await (const { task } of tasks) all.push(task);
  return { layout, tasks: all, prompts: all.map(({ prompt }) => prompt) };
}

const save = (file: string, shape, results) => saveResults(join(folder, file), formatToWrite(file), shape, results);

const PIECES = [...`@=+-'",;\t\n |\ufffd`, '007', '12', '1.50', '1234567890123456789', '_x0041_', 'é', '<&>', 'TRUE'];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(''));

test.each(['csv', 'tsv', 'xlsx', 'json', 'jsonl', 'yaml'])('a joined .%s reads back as it was', async (type) => {
  // A workbook has no quotes to say whether the space around a cell counts.
  const cell = type === 'xlsx' ? text.map((each) => each.trim().replace(/^'\s+/, '')) : text;
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(cell, cell), { minLength: 1 }), fc.boolean(), async (rows, keepsItems) => {
      const lines = rows.map(([a], n) => ` ${n} ,"${a.replaceAll('"', '""')}"\n`);
      writeFileSync(join(folder, 'in.csv'), `n,a\n${lines.join('')}`);
      const { layout, tasks, prompts } = await read('in.csv', '[{{a}}]', keepsItems);
      const results = tasks.map(({ input }, n) => result({ input, output: rows[n][1] }));
      await save(`out.${type}`, { fields: [], joined: layout }, results);
      expect((await read(`out.${type}`, '[{{a}}]')).prompts).toEqual(prompts);
      expect((await read(`out.${type}`, '[{{output}}]')).prompts).toEqual(rows.map(([, answer]) => `[${answer}]`));
      if (/sv|xlsx/.test(type))
        expect((await read(`out.${type}`, '{{n}}')).prompts).toEqual(rows.map((_, n) => `${n}`));
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('nested fields become columns, from the schema and from every row', async () => {
  const vendor = { type: 'object', properties: { name: { type: 'string' }, parent: { $ref: '#/$defs/vendor' } } };
  const properties = {
    vendor: { anyOf: [{ $ref: '#/$defs/vendor' }, { type: 'null' }] },
    lines: { type: 'array', items: vendor },
    either: { anyOf: [vendor, { type: 'string' }] },
  };
  const fields = fieldsOfSchema({ properties, $defs: { vendor } });
  const results = [
    result({ input: { id: 1 }, structured: { vendor: { name: 'Acme' }, lines: [1], either: 'x' } }),
    result({ input: { id: 2, by: { who: 'me' } }, structured: { vendor: null } }),
  ];
  await save('nested.csv', { fields, joined: { format: 'jsonl', hasBom: false, lineEnd: '\n' } }, results);
  expect(readFileSync(join(folder, 'nested.csv'), 'utf8')).toBe(
    'id,by.who,vendor.name,vendor.parent,lines,either,stopReason\n1,,Acme,,[1],x,completed\n2,me,,,,,completed\n',
  );
});

test('a cell that is too long for a workbook is cut with a note, and a failure leaves the old file', async () => {
  expect(await save('long.xlsx', { fields: [] }, [result({ output: 'x'.repeat(40_000) })])).toContain(
    '1 had to be cut',
  );
  function* failing() {
    yield result({ output: 'new' });
    throw new Error('broken');
  }
  await expect(save('long.xlsx', { fields: [] }, { [Symbol.iterator]: failing })).rejects.toThrow('broken');
  expect((await read('long.xlsx', '{{output}}')).prompts).toEqual(['x'.repeat(32_767)]);
  expect(readdirSync(folder).filter((name) => name.startsWith('.'))).toEqual([]);
});
