import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { project } from '../../support/cli.js';
import { type MockAnswer, type MockRequest, startMockModel } from '../../support/mock-model.js';

const PRICE = { input: 1000, output: 2000 };
const TASKS = [
  { label: 'one', prompt: 'First' },
  { label: 'two', prompt: 'Second' },
];

/** Providers `a` and `b`, each with a model of its own name. */
async function pair(
  answer: (request: MockRequest) => MockAnswer = () => ({ text: 'done' }),
  { price = undefined, ...settings } = {},
) {
  const model = await startMockModel((request) => ({ usage: { input: 10, output: 5 }, ...answer(request) }));
  onTestFinished(() => model.close());
  const models = {
    a: { model: 'a', baseUrl: model.url, maxRetries: 0 },
    b: { model: 'b', baseUrl: model.url, maxRetries: 0, price },
  };
  const providers = { a: { type: 'spawn', model: 'a', fallback: ['b'] }, b: { type: 'spawn', model: 'b' } };
  const folder = project({ 'config.json': { models, providers, ...settings }, 'tasks.jsonl': TASKS });
  const args = ['bench', 'tasks.jsonl', '--config', 'config.json', '--providers', 'a,b', '--out', 'report'];
  const read = (name: string) => readFileSync(join(folder.cwd, name), 'utf8');
  return { ...folder, model, args, read };
}

describe('offshoot bench with no file', () => {
  it('measures each concurrency against a model that it calls scripted, and leaves only its report', async () => {
    const { run, cwd } = project();
    const { status, stdout } = await run([
      'bench',
      '-j',
      '2,1',
      '--children',
      '5',
      '--delay',
      '20ms',
      '--out',
      'r.html',
    ]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^1 +5\/5 \(100%\).*\n2 +5\/5 \(100%\)/m);
    expect(stdout).toContain('The model is scripted');
    expect(readdirSync(cwd)).toEqual(['r.html', 'r.json']);
    const [side] = JSON.parse(readFileSync(join(cwd, 'r.json'), 'utf8')).sides;
    expect(side.usage.steps).toBe(15);
    expect(side.latencyMs.p50).toBeGreaterThanOrEqual(55);
  });

  it('takes a model of one second a call by default, and shows an instant one in a second row', async () => {
    const { status, stdout } = await project().run(['bench', '-j', '3', '--children', '3', '--json']);
    const { delayMs, sides, instant } = JSON.parse(stdout);
    expect([status, delayMs, sides[0].stopReasons, instant.stopReasons]).toEqual([
      0,
      1000,
      { completed: 3 },
      { completed: 3 },
    ]);
    expect(sides[0].latencyMs.p50).toBeGreaterThanOrEqual(2900);
  });

  it.each([
    [['--providers', 'codex'], '--providers needs a file of tasks'],
    [['tasks.jsonl', '--delay', '1s'], '--delay does not go with a file'],
    [['tasks.jsonl', '-j', '1,2'], 'takes one number'],
    [['-j', '4,,8'], '--concurrency'],
    [['-j', '99999'], 'at most 10000'],
    [['--out', 'missing/report'], 'Name another place with --out'],
  ])('refuses %j', async (args, message) => {
    expect(await project().run(['bench', ...args])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

describe('offshoot bench with a file', () => {
  it('gives every task to every provider, and credits none with the work of its fallback', async () => {
    const { run, args, read } = await pair(({ body, prompt }) =>
      body.model === 'a' && prompt === 'Second' ? { status: 500, error: 'Down' } : { text: `${body.model}: ${prompt}` },
    );
    const { status, stdout } = await run(args);
    expect(status).toBe(1);
    expect(stdout).toMatch(/completed +1\/2 \(50%\) +2\/2 \(100%\)/);
    expect(stdout).toContain('b completed 2 of 2.');
    expect(JSON.parse(read('report.json')).sides).toMatchObject([
      { name: 'a', stopReasons: { completed: 1, error: 1 } },
      { name: 'b', usage: { inputTokens: 20 }, outcomes: [{ output: 'b: First' }, { output: 'b: Second' }] },
    ]);
  });

  it('needs no config: it takes a model and a schema as run does', async () => {
    const { run, model } = await pair(() => ({ calls: [{ name: 'structured_output', args: {} }] }));
    const flags = ['--model', 'flagged', '--base-url', model.url, '--output-schema', '{"type":"object"}'];
    const { status, json } = await run(['bench', 'tasks.jsonl', '--json', ...flags]);
    expect([status, json[0].sides[0].outcomes[0].output]).toEqual([0, '{}']);
    expect(model.requests.map(({ body }) => body.model)).toEqual(['flagged', 'flagged']);
  });

  it('counts the wait for a slot as queue time', async () => {
    const { run, args } = await pair();
    const [first, second] = (await run([...args, '-j', '1', '--json'])).json[0].sides[0].outcomes;
    expect(second.queueMs).toBeGreaterThan(first.queueMs);
  });

  it("keeps labels and a model's text as text in the page", async () => {
    const { run, args, read, write } = await pair(() => ({ text: '</pre><script>alert(1)</script>' }));
    write('tasks.jsonl', [{ label: '<img src=x>', prompt: 'Go' }]);
    expect((await run(args)).status).toBe(0);
    expect(read('report.html')).not.toMatch(/<script|<img/);
    expect(read('report.html')).toMatch(/&#60;img src=x&#62;.*&#60;script&#62;alert/s);
  });

  it('says what a paid backend may spend, and calls none without --yes', async () => {
    const { run, args, model } = await pair(undefined, { price: PRICE });
    const capped = [...args, '--tokens', '50000'];
    const refused = await run(capped);
    expect([refused.status, model.requests.length]).toEqual([2, 0]);
    expect(refused.stderr).toMatch(/a: nothing.*b: up to \$200\.00.*pass --yes/s);
    expect((await run([...capped, '--yes', '--json'])).json[0].sides[1].usage.cost).toBe(0.04);
  });

  it.each([
    ['y', 0, 4],
    ['', 2, 0],
  ])('asks at a terminal, and takes %j for an answer', async (answer, status, requests) => {
    const { start, args, model } = await pair(undefined, { price: PRICE });
    const command = start(args, { terminal: true, input: null });
    await command.printed('[y/N]');
    command.process.stdin.write(`${answer}\n`);
    expect([(await command.done).status, model.requests.length]).toEqual([status, requests]);
  });

  it.each([
    [['--providers', 'bb'], 'bb'],
    [['--sandbox', 'workspace-write'], '--isolation worktree'],
  ])('starts nothing on any provider with %j', async (more, message) => {
    const { run, args, model } = await pair();
    expect(await run([...args, ...more])).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    expect(model.requests).toEqual([]);
  });

  it('reports the providers that had finished when a signal stops it', async () => {
    const { start, args, read } = await pair(({ body }) => (body.model === 'a' ? { text: 'done' } : { then: 'hang' }));
    const command = start(args);
    await command.printed('Running on b', 'stderr');
    command.process.kill('SIGINT');
    expect((await command.done).status).toBe(130);
    expect(JSON.parse(read('report.json')).sides.map(({ name }) => name)).toEqual(['a']);
  });
});

describe('offshoot bench with right answers', () => {
  const rows = Array.from({ length: 12 }, (_, n) => ({ q: n, answer: `secret${n}` }));
  /** The model `a` knows 4 answers, `b` 11 and `c` all 12. */
  const knowing = ({ body, prompt }) => ({
    text: Number(prompt) < { a: 4, b: 11, c: 12 }[body.model] ? `Secret${prompt}.` : 'no',
  });

  it('reports pass rates, the cost of a pass, and which models the tasks cannot tell apart', async () => {
    const { run, write, model, read } = await pair(knowing, { price: PRICE });
    write('quiz.csv', `q,answer\n${rows.map(({ q, answer }) => `${q},${answer}\n`).join('')}`);
    const words =
      'bench quiz.csv --config config.json --prompt {{q}} --expect {{answer}} --repeat 2 --out report --yes';
    const { stdout } = await run([...words.split(' '), '--models', 'a,b,c', '--base-url', model.url]);
    expect(stdout).toMatch(/passed +8.24 \(33%\) +22.24 \(92%\) +24.24 \(100%\)\n95% interval +14%–61%/);
    expect(stdout).toContain('c passed 24 of 24. 12 tasks are too few to tell c from b.');
    expect(JSON.parse(read('report.json')).sides[1].score.costPerPass).toBeCloseTo((24 * 0.02) / 22);
    expect(read('report.html').match(/<circle/g)).toHaveLength(3);
    expect(model.requests.filter(({ raw }) => raw.includes('secret'))).toEqual([]);
  });

  it('keeps the answers from the model', async () => {
    const reading = ({ results }) =>
      results.length > 0 ? { text: results[0] } : { calls: [{ name: 'read_file', args: { path: 'tasks.jsonl' } }] };
    const { run, write, args, model } = await pair(reading);
    write('tasks.jsonl', [{ prompt: 'Guess', answer: 'hush' }]);
    expect((await run([...args, '--expect', '{{answer}}'])).stdout).toContain('No task passed.');
    expect(await run([...args, '--expect', '{{answer}}', '--prompt', '{}'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('whole row'),
    });
    expect(model.requests.filter(({ raw }) => raw.includes('hush'))).toEqual([]);
  });

  it('counts the tasks that pass a check', async () => {
    const { run, args } = await pair(({ body }) => ({ text: body.model }));
    const { json } = await run([...args, '--check', 'grep -q b', '--rounds', '1', '--json']);
    expect(json[0].sides.map(({ score }) => score.passRate)).toEqual([0, 1]);
  });
});
