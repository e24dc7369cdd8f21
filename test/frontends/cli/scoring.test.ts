import { expect, test } from 'vitest';
import { scene } from './support.js';

const schema = { type: 'object', properties: { intent: { type: 'string' }, reason: { type: 'string' } } };
const EXPECT = ['--expect', '{"intent":"{{category}}"}'];
const files = {
  't.csv': 'text,category\nbill,Bill\nbill two,bill\nbill three,"say ""no"""\nbill four,ship\nbill five,ship\nship,\n',
  's.json': schema,
  'a.md': 'A {{text}}',
  'b.md': 'B {{text}}',
};
const classify = ({ prompt }) => {
  const intent = /^B .* f/.test(prompt) ? 'ship' : prompt.split(' ')[1];
  return { calls: [{ name: 'structured_output', args: { intent, reason: 'Because.' } }] };
};

test('answers are scored by the fields that --expect names, also afterwards, and compared with the run before', async () => {
  const { run, flags, model } = await scene(files, classify);
  const job = (prompt) => [
    'run',
    't.csv',
    ...flags,
    '--prompt-file',
    prompt,
    '--output-schema',
    's.json',
    '--name',
    'n',
  ];
  for (const [template, why] of [
    ['{{category}}', 'must say which'],
    ['{"intnet":"{{category}}"}', 'intent'],
    ['{"intent":"{{categry}}"}', 'category'],
  ])
    expect(await run([...job('a.md'), '--expect', template])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(why),
    });
  expect(model.requests).toEqual([]);

  await run(job('a.md'));
  expect((await run(['results', 'n', '--changed'])).stderr).toContain('no earlier run named n');
  const wrong = await run(['results', 'n', ...EXPECT, '--wrong', '--json', '--ordered']);
  expect(wrong.json.map(({ label, expected }) => [label, JSON.parse(expected).intent])).toEqual([
    ['bill three', 'say "no"'],
    ['bill four', 'ship'],
    ['bill five', 'ship'],
  ]);
  expect((await run(['results', 'n', ...EXPECT, '--wrong'])).stdout.match(/^[✓✗]/gm)).toEqual(['✗', '✗', '✗']);
  expect(wrong.stderr.split('\n').slice(0, 2)).toEqual([
    '2 of 5 right: 40% (95% interval: 12% to 77%). It leaves out 1 row with nothing to expect.',
    '  2 × intent: expected "ship", got "bill"',
  ]);

  expect((await run([...job('b.md'), ...EXPECT, '--join'])).stderr).toContain('4 of 5 right');
  const changed = await run(['results', 'n', '--changed', '--json', '--ordered']);
  expect(changed.json).toMatchObject(
    ['bill four', 'bill five'].map((label) => ({ label, right: true, before: { structured: { intent: 'bill' } } })),
  );
  expect(changed.stderr).toContain('2 of 6 answers changed');
  expect(model.requests).toHaveLength(12);
});

test('a child cannot read the answers, even after a resume', async () => {
  const reads = ({ step, results }) =>
    step === 0 ? { calls: [{ name: 'read_file', args: { path: 't.jsonl' } }] } : results[0];
  const { run, flags, model } = await scene({ 't.jsonl': '{"prompt":"a","gold":"xyzzy"}' }, reads);
  expect((await run(['run', 't.jsonl', ...flags, '--expect', '{{gold}}', '--max-steps', '1'])).stderr).toContain(
    '1 task with no answer',
  );
  expect((await run(['resume', '--retry', 'max-steps', '--restart', '--max-steps', '2'])).stderr).toContain(
    'expected "xyzzy"',
  );
  expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toContain('xyzzy');
});

test('a sample is spread over the file, repeats under another prompt, and is reused by the full run', async () => {
  const { run, flags, model } = await scene({ 't.txt': Array.from({ length: 60 }, (_, n) => n).join('\n') });
  const job = async (prompt, ...more) =>
    (await run(['run', 't.txt', ...flags, '-p', prompt, '--name', 'n', '--json', '--ordered', ...more])).json;
  const rows = (results) => results.map(({ input }) => Number(input));
  const few = rows(await job('A {}', '--sample', '4'));
  const more = rows(await job('B {}', '--sample', '12'));
  expect(more).toEqual(expect.arrayContaining(few));
  expect(new Set(more.map((row) => Math.floor(row / 20))).size).toBe(3);
  expect((await run(['results', 'n'])).stderr).toContain('holds only 12 rows, picked at random');
  expect(rows((await job('B {}')).filter(({ reused }) => reused))).toEqual(more);
  expect(model.requests).toHaveLength(64);
  expect((await run(['results', 'n'])).stderr).toBe('');
});

test('bench compares prompts, and counts reused answers at what they first cost', async () => {
  const { run, flags, model } = await scene({ ...files, 't.csv': files['t.csv'].replace('ship,\n', '') }, classify);
  const prompts = ['--prompt-file', 'a.md', '--prompt-file', 'b.md'];
  const job = ['bench', 't.csv', ...flags, ...prompts, ...EXPECT, '--output-schema', 's.json', '--name', 'n', '--json'];
  const figures = ({ json }) => json[0].sides.map(({ name, score, usage }) => [name, score.passed, usage.inputTokens]);
  const first = figures(await run(job));
  expect(first).toEqual([
    ['a.md', 2, expect.toSatisfy((tokens) => tokens > 0)],
    ['b.md', 4, expect.any(Number)],
  ]);
  expect(figures(await run(job))).toEqual(first);
  expect((await run(job.slice(0, -1))).stdout).toMatch(/children a second +– +–/);
  expect(model.requests).toHaveLength(10);
});
