import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readJson } from '../../src/config/tasks/json.js';
import { openTasks, type TaskFileOptions } from '../../src/config/tasks.js';
import { project } from '../support/cli.js';

async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

async function* readTasks(file: string, options?: TaskFileOptions) {
  yield* (await openTasks(file, options)).tasks;
}

const placed = (name: string, text: string | Buffer, options?: TaskFileOptions) =>
  collect(readTasks(project().write(name, text), options));
const read = async (...args: Parameters<typeof placed>) => (await placed(...args)).map(({ task }) => task);
const prompts = async (...args: Parameters<typeof placed>) => (await read(...args)).map(({ prompt }) => prompt);

const TASKS = [
  { label: 'a', prompt: 'Café, "now"', budget: { tokens: 20_000, cost: 0.5 } },
  { label: '007', prompt: 'two\nlines', delegate: true },
];
const JSONL = TASKS.map((task) => JSON.stringify(task)).join('\n');
const CSV = 'label,prompt,tokens,cost,delegate\na,"Café, ""now""",20000,0.5,\n007,"two\nlines",,,true\n';
const YAML = `- label: a\n  prompt: Café, "now"\n  budget: { tokens: 20000, cost: 0.50 }\n- label: 007\n  prompt: |-\n    two\n    lines\n  delegate: true\n`;

describe('a task file', () => {
  describe.each([
    ['t.jsonl', JSONL],
    ['t.json', JSON.stringify(TASKS, null, 2)],
    ['t.json', TASKS.map((task) => JSON.stringify({ ...task, model: null }, null, 2)).join('\n')],
    ['t.yaml', YAML],
    ['t.CSV', CSV],
    [
      't.csv',
      'sep=;\nMy tasks;;\n;;\nLabel; Prompt ;Tokens;Cost;Delegate;\na;"Café, ""now""";20 000;0,5;;\n;;;;;\n007;"two\nlines";;;TRUE;\n',
    ],
    [
      't.tsv',
      'label\tprompt\tbudget.tokens\tcost\tdelegate\na\tCafé, "now"\t20,000\t$0.50\t\n007\t"two\nlines"\t\t\tyes\n',
    ],
    ['unnamed', JSONL],
    ['unnamed', YAML],
    ['unnamed', CSV],
  ])('%s holding %j', (name, text) => {
    it('gives the same tasks, also with a byte-order mark, CRLF and blank lines', async () => {
      expect(await read(name, text)).toEqual(TASKS);
      expect(await read(name, `\ufeff\n${text}\n\n`.replaceAll('\n', '\r\n'))).toEqual(TASKS);
    });
  });

  it('counts lines past quoted line breaks and blank rows', async () => {
    const tasks = await placed('t.csv', 'title\r\nlabel,prompt\r\na,"x\r\ny"\r\n\r\nb,z\r\nlabel,prompt\r\nc,z');
    expect(tasks.map(({ where }) => where.replace(/.*:/, ''))).toEqual(['3', '6', '8']);
  });

  it('takes a quote that opens a TSV cell for a character, unless one closes the cell', async () => {
    const cells = ['"Hi" he said', '"never closed', 'plain', '"a" and "b"', '"last'];
    expect(await prompts('t.tsv', `prompt\tn\n${cells.map((cell) => `${cell}\t1`).join('\n')}`)).toEqual(cells);
  });

  it('reads cells that are longer than a chunk', async () => {
    const long = 'a "b",\n'.repeat(40_000);
    expect(await prompts('t.csv', `n,prompt\n1,"${long.replaceAll('"', '""')}"\n2,b`)).toEqual([long, 'b']);
  });

  it('keeps a large number that is no id, and reads 20k', async () => {
    const line =
      '{"prompt":"a","context":[6.02e23,0.12345678901234567,"12345678901234567890"],"budget":{"tokens":"20k"}}';
    expect(await read('t.jsonl', line)).toMatchObject([
      { context: JSON.parse(line).context, budget: { tokens: 20_000 } },
    ]);
  });

  it('keeps commas in a table of one column', async () => {
    expect(await prompts('t.csv', 'prompt\nfirst, then; last\n')).toEqual(['first, then; last']);
  });

  it("hands a table's other columns back as input", async () => {
    expect(await read('t.csv', 'id,prompt,notes\n7,go,soon')).toEqual([
      { prompt: 'go', input: { id: '7', prompt: 'go', notes: 'soon' } },
    ]);
  });

  it("takes a null limit or filter as absent, and keeps a null in the user's own data", async () => {
    const data = { prompt: 'go', context: { a: null }, outputSchema: { type: 'object', default: null } };
    const task = { ...data, budget: { maxSteps: null, tokens: 9 }, toolFilter: { allow: null, deny: ['bash'] } };
    expect(await read('t.jsonl', JSON.stringify(task))).toEqual([
      { ...data, budget: { tokens: 9 }, toolFilter: { deny: ['bash'] } },
    ]);
  });

  it('takes plain lines and strings as prompts', async () => {
    expect(await prompts('t.txt', ' one \n\ntwo')).toEqual(['one', 'two']);
    expect(await prompts('t.json', '["one", "two"]')).toEqual(['one', 'two']);
  });

  it.each([
    ['t.jsonl', '{"prompt":"a"}\n\n{"prompt":"b",}', 't.jsonl:3: Not valid JSON'],
    [
      't.jsonl',
      '{"prompt":"a"}\n{"prompt":"b"\n{"prompt":"c"}',
      't.jsonl:2: The task that starts here is never closed',
    ],
    ['t.jsonl', '{"prompt":"a}\n{"prompt":"b"}', 't.jsonl:1: A string is not closed'],
    ['t.jsonl', '{"prompt":"a","budget":{"timeout":90}}', 't.jsonl:1: budget.timeout: Expected a duration with a unit'],
    ['t.jsonl', '{"prompt":"a","context":{"id":12345678901234567890}}', 'the number in "id" is too long'],
    ['t.jsonl', '{"label":"a"}', 't.jsonl:1: This task has no prompt'],
    ['t.jsonl', `{"context":${'['.repeat(100_000)}`, 't.jsonl:1: A task may nest at most 64 levels'],
    ['t.json', '[\n{"prompt":"a"},\n{\n"prompt" "b"}]', 't.json:4: Not valid JSON'],
    ['t.json', '[\n{"prompt":"a"},', 't.json:1: The list that starts here is never closed'],
    ['t.json', '// mine\n[]', 't.json:1: Expected a JSON object or string, not "// mine". JSON has no comments'],
    ['t.json', '[]', 'There is no task in'],
    [
      't.yaml',
      '- prompt: a\n- prompt: Fix: this',
      't.yaml:2: Nested mappings are not allowed in compact mappings; put the text in quotes',
    ],
    ['t.yaml', '- prompt: a\n- [b]', 't.yaml:2: Expected a task'],
    ['t.yaml', '- a\n- prompt: Fix issue #12 today', 't.yaml:2: YAML takes the rest of this line for a comment'],
    ['t.yaml', 'tasks:\n  - a', 'no "tasks" key'],
    ['t.csv', 'label,promt\na,b', 't.csv:1: Unknown column "prompt"; the nearest known one is "promt"'],
    ['t.csv', 'prompt,max tokens\na,5', 't.csv:2: Unknown column "max tokens"'],
    ['t.csv', 'prompt,provder\na,b', 'the nearest known one is "provider"'],
    ['t.csv', 'label,prompt\na,b\nc,one, two', 't.csv:3: This row has more cells'],
    ['t.csv', 'prompt,label\na,b\nTotal: 1', "t.csv:3: This row has 1 of the header's 2 cells"],
    ['t.csv', 'label,prompt\na,b\nc,"open\nd,e', 't.csv:3: A cell that starts with a quote'],
    ['t.csv', 'label,prompt\na,"open\nb,"shut"', 't.csv:2: A cell that starts with a quote'],
    ['t.csv', 'prompt,prompt\na,b', 't.csv:1: Two columns are named "prompt"'],
    ['t.csv', 'prompt;tokens\na;20.000', 't.csv:2: tokens: Expected a whole number'],
    ['t.csv', 'prompt;cost\na;1,500', 't.csv:2: cost: Expected dollars'],
    ['t.csv', Buffer.from('prompt\nCafé\n', 'latin1'), 'is not UTF-8'],
    ['t.tsv', Buffer.from('\ufeffprompt\na', 'utf16le'), 'is not UTF-8'],
    ['t.xlsx', '', 'is not an .xlsx workbook'],
    ['t.txt', 'a\0b\0', 't.txt:1: It holds a NUL. Pass -0'],
  ])('%s is refused with its cause (%#)', async (name, text, message) => {
    await expect(read(name, text)).rejects.toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringContaining(message),
    });
  });

  it.each(['t.txt', 't.jsonl'])('%s refuses a task of more than 32 MB', async (name) => {
    await expect(read(name, `"${'x'.repeat(33 << 20)}`)).rejects.toThrow(':1: One task may hold at most 32 MB');
  });

  it.each([
    ['t.json', '[', '{"prompt":"a"},'],
    ['t.csv', 'label,prompt\n', 'a,b\n'],
    ['t.txt', '', 'a\n'],
  ])('%s is streamed: its first task comes before a fault far below is read', async (name, head, row) => {
    const file = project().write(name, Buffer.concat([Buffer.from(head + row.repeat(1_000_000)), Buffer.from([0xff])]));
    const tasks = readTasks(file);
    expect((await tasks.next()).done).toBe(false);
    await tasks.return(undefined);
  });

  it('finds the ends of JSON items wherever its chunks are cut', async () => {
    const items = fc.array(
      fc.dictionary(fc.string(), fc.oneof(fc.string(), fc.array(fc.constantFrom('\\', '"}', '\n')))),
    );
    await fc.assert(
      fc.asyncProperty(items, fc.integer({ min: 1, max: 9 }), fc.nat(2), async (values, size, space) => {
        const text = JSON.stringify(values, null, space);
        async function* chunks() {
          for (let at = 0; at < text.length; at += size) yield text.slice(at, at + size);
        }
        const found = await collect(
          readJson({ name: '', head: '', chunks: chunks(), refuse: () => expect.unreachable() }),
        );
        expect(found.map(({ value }) => value)).toEqual(JSON.parse(text));
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  it('reads back any cells that a spreadsheet would write', async () => {
    const { write } = project();
    const cell = fc
      .array(fc.constantFrom('a', 'é', ' ', ',', ';', '\t', '"', '\n', '|'))
      .map((parts) => `${parts.join('')}x${parts.join('')}`);
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(cell, cell), { minLength: 1 }),
        fc.constantFrom(',', ';', '\t'),
        async (rows, separator) => {
          const quoted = (text: string) =>
            /["\n]|^\s|\s$/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text;
          const text = [['label', 'prompt'], ...rows].map((row) => row.map(quoted).join(separator)).join('\r\n');
          const tasks = await collect(readTasks(write('t.csv', text)));
          expect(tasks.map(({ task }) => [task.label, task.prompt])).toEqual(rows);
        },
      ),
      { seed: 1, numRuns: 100 },
    );
  });
});

describe('a template', () => {
  it('takes each line as its input and label', async () => {
    expect(await read('files', 'a.ts\n{"b"}\n', { template: 'Review {}' })).toEqual([
      { prompt: 'Review a.ts', label: 'a.ts', input: 'a.ts' },
      { prompt: 'Review {"b"}', label: '{"b"}', input: '{"b"}' },
    ]);
  });

  it('keeps items between NULs exactly', async () => {
    expect(await prompts('t.json', ' a\r\nb \0c\0', { template: '<{}>', nul: true })).toEqual(['< a\r\nb >', '<c>']);
  });

  it('never expands a value again', async () => {
    const row = { a: '{{b}} {} $& \\{}', b: 'B' };
    expect(await prompts('t.jsonl', JSON.stringify(row), { template: '{{a}}|{{ b }}|\\{}|\\{{b}}' })).toEqual([
      `${row.a}|B|{}|{{b}}`,
    ]);
  });

  it('leaves {} as it is beside a field', async () => {
    expect(await prompts('t.jsonl', '{"q":"1+1","gold":2}', { template: '{{q}} in \\boxed{}' })).toEqual([
      '1+1 in \\boxed{}',
    ]);
  });

  it('names the empty cell that would leave a prompt empty', async () => {
    await expect(read('t.csv', 'id,text\n1,hi\n2,\n', { template: '{{text}}' })).rejects.toThrow(
      /t\.csv:3: This item has nothing in \{\{text\}\}/,
    );
  });

  it('treats a row as data, except for its label', async () => {
    expect(
      await read('t.csv', 'Cars\nLabel,Model,Top Speed\nold,T,70', { template: '{{model}} at {{top_speed}}' }),
    ).toEqual([{ prompt: 'T at 70', label: 'old', input: { Label: 'old', Model: 'T', 'Top Speed': '70' } }]);
  });

  it('cuts a long value to make a label, unless it is a path', async () => {
    const [path, words] = [`${'deep/'.repeat(30)}a.ts`, 'and/or '.repeat(30).trim()];
    const tasks = await read('t.csv', `file,n\n${path},1\n${words},2`, { template: '{{file}}' });
    expect(tasks.map(({ label }) => label)).toEqual([path, words.slice(0, 80)]);
  });

  it('reaches nested fields, and keeps numbers as they were written', async () => {
    expect(
      await prompts('t.yaml', '- { app: { version: 1.10 }, n: 3 }', { template: '{{app.version}} {{n}}' }),
    ).toEqual(['1.10 3']);
  });

  it.each([
    ['t.txt', 'a', 'no placeholder', 'put {} where the line goes'],
    ['t.csv', 'a.ts\nb.ts', 'Review {}', 't.csv:1: Name a column'],
    ['t.csv', 'name,age\na,1', '{{nmae}}', 't.csv:1: Unknown column "nmae"; the nearest known one is "name"'],
    ['t.jsonl', '{"a":1}\n{"b":1}', '{{a}}', 't.jsonl:2: Unknown field "a"'],
    ['t.jsonl', '{"a":1}', '{{constructor}}', 'Unknown field'],
    ['t.jsonl', '{"prompt":"a","budget":{"tokens":5}}', 'Do {{prompt}}', 'budget would not apply'],
  ])('on %s holding %j refuses %j', async (name, text, template, message) => {
    await expect(read(name, text, { template })).rejects.toThrow(message);
  });
});

it('reads a list of protected files with commas or semicolons between them', async () => {
  const [task] = await read('t.csv', 'prompt,check,protect\nFix it,make,"tests; package.json, *.{js,ts}"\n');
  expect(task.protect).toEqual(['tests', 'package.json', '*.{js,ts}']);
});
