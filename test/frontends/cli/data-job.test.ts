import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { PDF, PNG } from '../../support/media.js';
import { call } from '../../support/runtime.js';
import { scene } from './support.js';

const SCHEMA = { type: 'object', properties: { kind: { type: 'string' }, score: { type: 'number' } } };
const HEADER = '\ufeff;Subject;2024;Screenshot;kind\r\n';
const ROWS = ['0; slow start ;-5;shot.png;bug\r\n', '1;"a;b ""c""";+49 170 1;;\r\n', '2;=1+1;-1,5;;x\r\n'];

test('a spreadsheet goes in and comes out with its answers, and only new rows are paid for', async () => {
  const files = { 't.csv': HEADER + ROWS.join(''), 'p.md': 'Sort {{subject}}\n', 's.json': SCHEMA, 'shot.png': PNG };
  const { run, write, flags, model } = await scene(files, ({ prompt }) =>
    call('structured_output', { kind: `@${prompt.slice(5, 6)}`, score: -1 }),
  );
  const job = [
    ...flags,
    ...'--name t --prompt-file p.md --attach {{Screenshot}} --output-schema s.json --no-tools --join'.split(' '),
  ];
  await run(['run', 't.csv', ...job, '--limit', '1']);
  const whole = await run(['run', 't.csv', ...job]);
  expect(whole.stdout).toBe(
    "\ufeff;Subject;2024;Screenshot;kind;answer.kind;score;stopReason\r\n0; slow start ;-5;shot.png;bug;'@s;-1;completed\r\n" +
      `1;"a;b ""c""";+49 170 1;;;'@a;-1;completed\r\n2;'=1+1;-1,5;;x;'@=;-1;completed\r\n`,
  );
  expect(whole.stderr).toContain('1 reused');
  expect(model.requests.map(({ raw }) => raw.includes(PNG.toString('base64')))).toEqual([true, false, false]);
  expect(model.requests[0]).toMatchObject({ prompt: 'Sort slow start', tools: ['structured_output'] });
  expect((await run(['results', 't', '--join'])).stdout).toBe(whole.stdout);

  write('t.csv', `${HEADER}3;new;;;\r\n${ROWS.toReversed().join('')}`);
  expect((await run(['resume', 't'])).stderr).toContain('t.csv has changed since');
  write('shot.png', Buffer.concat([PNG, Buffer.from('.')]));
  const again = await run(['run', 't.csv', ...job]);
  expect(parse(again.stdout, { delimiter: ';', from: 2 }).map(([id]) => id)).toEqual(['3', '2', '1', '0']);
  expect(
    model.requests
      .slice(3)
      .map(({ prompt }) => prompt)
      .sort(),
  ).toEqual(['Sort new', 'Sort slow start']);
});

test.each([
  [
    't.jsonl',
    '{"prompt":"a","label":"b"}',
    JSON.parse,
    { prompt: 'a', label: 'b', output: 'echo a', stopReason: 'completed' },
  ],
  [
    't.json',
    '["a", "b"]',
    JSON.parse,
    ['a', 'b'].map((input) => ({ input, output: `echo ${input}`, stopReason: 'completed' })),
  ],
  ['t.yaml', '- prompt: a', parseYaml, [{ prompt: 'a', output: 'echo a', stopReason: 'completed' }]],
  ['t.txt', 'a', String, 'input\toutput\tstopReason\na\techo a\tcompleted\n'],
])('--join keeps the format of %s', async (name, text, read, expected) => {
  const { run, flags } = await scene({ [name]: text });
  expect(read((await run(['run', name, ...flags, '--join'])).stdout)).toEqual(expected);
});

test("a row's attachment obeys the sandbox, the user's own need not, and a backend that cannot read one refuses", async () => {
  const { run, flags, write, model } = await scene({ 'a.pdf': PDF });
  const outside = write('~/shot.png', PNG);
  const byRow = (input, more = flags) =>
    run(['run', '-', ...more, '--prompt', 'Look', '--attach', '{}', '--label', 'at {}', '--json'], { input });
  expect(await byRow(outside)).toMatchObject({
    status: 1,
    json: [{ stopReason: 'error', diagnostic: expect.stringContaining('outside the working folder') }],
  });
  expect(await byRow('a.pdf', ['--provider', 'codex', '--dry-run'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('takes no PDFs'),
  });
  expect((await byRow('a.pdf', [...flags, '--attach', outside])).json).toMatchObject([{ label: 'at a.pdf' }]);
  expect(model.requests.map(({ body }) => body.messages[1].content.map(({ type }) => type))).toEqual([
    ['image_url', 'text', 'file'],
  ]);
});

test('an empty pipe is a run of nothing, and slips get the right advice', async () => {
  const { run, flags } = await scene({ 't.jsonl': { prompt: 'a', dependsOn: 'b' } });
  expect(await run(['run', '-', ...flags, '--prompt', 'Review {}', '--tokens', '1.5M'])).toMatchObject({
    status: 0,
    stdout: '',
  });
  expect((await run(['run', 'Review the code', ...flags])).stderr).toContain('--prompt');
  expect((await run(['run', 't.jsonl', ...flags])).stderr).toContain('"dependsOn"; the known ones are prompt, ');
});

test('a forecast holds the true cost, and narrows after a trial', async () => {
  const rows = Array.from({ length: 60 }, (_, index) => `ticket ${index} ${'word '.repeat(index < 5 ? 50 : 400)}`);
  const { run, flags, cwd } = await scene({ 't.txt': rows.join('\n') }, () => 'a bug');
  const job = ['run', 't.txt', ...flags, '--prompt', 'Sort {}', '--no-tools', '--price', '300,1500', '--name', 't'];
  const forecast = async () => {
    const { stderr } = await run([...job, '--dry-run']);
    const [, low, high] = /Forecast: .* tokens, \$([\d.]+) to \$([\d.]+)[^\n]*\n$/.exec(stderr).map(Number.parseFloat);
    return { low, high, stderr };
  };
  const rough = await forecast();
  expect(existsSync(join(cwd, '.offshoot'))).toBe(false);
  await run([...job, '--limit', '5']);
  const close = await forecast();
  expect(close.stderr).toMatch(/55 tasks would run .*5 would be reused.*going by 5 finished tasks/s);
  const cost = (await run([...job, '--json'])).json.reduce((sum, { usage }) => sum + usage.cost, 0);
  for (const { low, high } of [rough, close]) expect([low < cost, cost < high]).toEqual([true, true]);
  expect(close.high / close.low).toBeLessThan(1.5);
});

test("a forecast goes by today's price, whatever its trial had", async () => {
  const { run, flags } = await scene({ 't.txt': 'a\nb\nc\nd' });
  const forecast = async (name, price) => {
    const { stderr } = await run(['run', 't.txt', ...flags, '--name', name, '--price', price, '--dry-run']);
    return Number(/to \$([\d.]+), going by 2/.exec(stderr)[1]);
  };
  await run(['run', 't.txt', ...flags, '--name', 'priced', '--limit', '2', '--price', '1000,2000']);
  await run(['run', 't.txt', ...flags, '--name', 'unpriced', '--limit', '2']);
  const cost = await forecast('priced', '1000,2000');
  expect(await forecast('unpriced', '1000,2000')).toBe(cost);
  expect((await forecast('priced', '2000,4000')) / cost).toBeCloseTo(2, 1);
});

test('flags that would do nothing are refused, and --detach keeps --join for the results', async () => {
  const { run, flags } = await scene({ 't.txt': 'a' });
  const job = ['run', 't.txt', ...flags];
  expect(await run([...job, '--fresh'])).toMatchObject({ status: 2, stderr: expect.stringContaining('--name') });
  expect(await run([...job, '--no-tools', '--delegate'])).toMatchObject({ status: 2 });
  const [, command] = /For its results: offshoot (.*)/.exec((await run([...job, '--join', '--detach'])).stderr);
  expect((await run(command.split(' '))).stdout).toContain('a\techo a\tcompleted');
});

test('--tier flex is asked for, is dropped where it is refused, and changes no task', async () => {
  const script = ({ body }) =>
    body.model === 'old' && body.service_tier
      ? { status: 400, error: { message: 'Invalid service_tier argument' } }
      : { text: 'ok', usage: { input: 100, output: 1, cached: 80 } };
  const { run, flags, model } = await scene({}, script);
  const job = ['run', '--prompt', 'a', '--name', 't', '--json', ...flags];
  expect((await run([...job, '--tier', 'flex'])).stderr).toContain('80% of input cached');
  expect((await run(job)).json).toMatchObject([{ reused: true }]);
  expect((await run([...job.with(job.indexOf('mock'), 'old'), '--tier', 'flex'])).status).toBe(0);
  expect(model.requests.map(({ body }) => body.service_tier)).toEqual(['flex', 'flex', undefined]);
  expect((await run([...job, '--tier', 'flex', '--dry-run'])).json[0].budget.timeout).toBe(7_200_000);
});

test('the edits of a reused task are merged like any others', async () => {
  const script = ({ step, prompt }) =>
    step === 0 ? call('write_file', { path: `${prompt}.md`, content: 'x' }) : 'done';
  const { run, flags, cwd, model } = await scene({ 'a.txt': '1' }, script);
  const git = (...args) =>
    String(execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], { cwd }));
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'first'],
  ])
    git(...args);
  const job = ['run', '-', ...flags, '--name', 't', '--sandbox', 'workspace-write', '--isolation', 'worktree'];
  await run(job, { input: 'one' });
  for (const _ of ['lands', 'has landed'])
    expect((await run([...job, '--merge', 'all'], { input: 'one\ntwo' })).status).toBe(0);
  expect(git('ls-tree', '--name-only', 'all')).toBe('a.txt\none.md\ntwo.md\n');
  expect(git('rev-list', '--count', 'all')).toBe('3\n');
  expect(model.requests).toHaveLength(4);
});

test('a task that searched is reused by the next command, until the search finds something else', async () => {
  const { run, write, flags } = await scene({ 'a.md': '' }, ({ step, results }) =>
    step === 0 ? call('glob', { pattern: '*.md' }) : results[0],
  );
  const job = () => run(['run', '--prompt', 'List', '--name', 'list', '--json', ...flags]);
  await job();
  expect(await job()).toMatchObject({ status: 0, json: [{ reused: true }] });
  write('b.md', '');
  expect(await job()).toMatchObject({ status: 0, json: [{ output: expect.stringContaining('b.md') }] });
});
