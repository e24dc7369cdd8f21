import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { project } from '../../support/cli.js';
import { startMockModel } from '../../support/mock-model.js';
import { call } from '../../support/runtime.js';
import { eventually, gate } from '../../support/script.js';
import { commitAll, echo, scriptOf } from '../../support/workflow.js';

async function setUp(files, script = echo) {
  const model = await startMockModel(script);
  onTestFinished(() => model.close());
  const made = project({
    ...files,
    '~/.config/offshoot/offshoot.json': { models: { default: { baseUrl: model.url, model: 'mock' } } },
  });
  return { ...made, model, workflow: (...words) => made.run(['workflow', ...words]) };
}

it('takes args as JSON or as text, and prints one result', async () => {
  const { workflow } = await setUp({ 's.js': `\ufeff${scriptOf('log("\\x1b[2Jhello")\r\nreturn [args ?? "none"]')}` });
  const given = [['--args', '{"a":1}'], ['--args', 'some text'], ['--args', '0'], []];
  const outcomes = await Promise.all(given.map((words) => workflow('s.js', '--json', ...words)));
  expect(outcomes.map(({ status, json }) => [status, ...json.map(({ value }) => value)])).toEqual(
    [{ a: 1 }, 'some text', 0, 'none'].map((value) => [0, [value]]),
  );
  expect(outcomes[0].stderr).toContain('hello');
  expect(outcomes[0].stderr).not.toContain('\x1b');
});

it("finds a saved script by its meta.name, nearest first, and names a broken one's line", async () => {
  const { run, cwd } = await setUp({
    '.git/HEAD': '',
    '.claude/workflows/1.js': scriptOf('return "root"', 'a'),
    '.claude/workflows/2.js': scriptOf('return (', 'broken'),
    'deep/.claude/workflows/1.js': scriptOf('return workflow("mine", "near")', 'a'),
    '~/.claude/workflows/1.js': scriptOf('return args', 'mine'),
    '~/.claude/workflows/2.js': scriptOf('return 1', 'broken'),
  });
  const from = (name) => run(['workflow', name, '--json'], { cwd: join(cwd, 'deep') });
  expect(await Promise.all(['a', 'broken', 'mien'].map(from))).toMatchObject([
    { status: 0, json: [{ value: 'near' }] },
    { status: 2, stderr: expect.stringContaining('2.js: Line 2') },
    { status: 2, stderr: expect.stringContaining('"mine"') },
  ]);
});

it('exits with 1 if it lost an agent, although the script went on', async () => {
  const { workflow } = await setUp({ 's.js': scriptOf('await agent("a"); return "fine"') }, () => ({ status: 400 }));
  const { status, stdout, stderr } = await workflow('s.js');
  expect([status, stdout, stderr]).toEqual([1, '', expect.stringMatching(/fine\n.*lost 1 of.*--retry error/s)]);
});

it('after SIGKILL, resume repeats only the call that was in flight', async () => {
  const held = gate();
  const body = `phase('One'); const first = await pipeline(['a', 'a', 'slow'], (item) => agent(item))
    phase('Two'); return agent(first.join(''))`;
  const { start, run, model } = await setUp({ 's.js': scriptOf(body) }, async (request) => {
    if (request.prompt === 'slow') await held.opened;
    return echo(request);
  });
  const first = start(['workflow', 's.js'], {});
  await eventually(async () => expect((await run(['status'])).stdout).toContain('One: 2 done · 0 failed · 1 running'));
  await eventually(() => expect(model.requests).toHaveLength(3));
  first.process.kill('SIGKILL');
  await first.done;
  held.open();
  expect(await run(['resume', '--json'])).toMatchObject({
    status: 0,
    json: [{ value: '<<a><a><slow>>', usage: { inputTokens: 0 } }],
  });
  expect(model.requests.slice(3).map(({ prompt }) => prompt)).toEqual(['slow', '<a><a><slow>']);
});

it('shows phases in the live view', async () => {
  const held = gate();
  const { start } = await setUp({ 's.js': scriptOf('phase("Find"); await agent("a")') }, held.step('done'));
  const command = start(['workflow', 's.js'], { terminal: true, env: { TERM: 'xterm' } });
  await command.printed(/Find › a.*Find: 0 done · 0 failed · 1 running/s);
  held.open();
  expect((await command.done).status).toBe(0);
});

const example = (name) => resolve(`examples/workflows/${name}.js`);

it('the example review-and-verify keeps what is confirmed, and has a dry run', async () => {
  const findings = ['real', 'false'].map((problem) => ({ file: 'a.js', line: 1, problem }));
  const { workflow, model } = await setUp({}, ({ prompt }) =>
    call(
      'structured_output',
      prompt.startsWith('Review') ? { findings } : { reason: '', isReal: prompt.includes('"real"') },
    ),
  );
  expect((await workflow(example('review-and-verify'), '--dry-run')).stdout).toMatch(
    /Review +3 agents.*\nVerify +18 agents/,
  );
  expect(model.requests).toEqual([]);
  const { json } = await workflow(example('review-and-verify'), '--args', '{"angles":["x"]}', '--json');
  expect(json).toMatchObject([{ value: [findings[0]], agents: { total: 7 } }]);
});

it('the example research-and-sum-up sums up, and a second run of its name is free', async () => {
  const { workflow, model } = await setUp({}, (request) =>
    request.prompt.startsWith('Split') ? call('structured_output', { parts: ['p', 'q'] }) : echo(request),
  );
  const words = [example('research-and-sum-up'), '--args', 'Why?', '--name', 'why'];
  const { stdout, stderr } = await workflow(...words);
  expect([stdout, stderr.match(/no model "haiku"/g).length]).toEqual([expect.stringContaining('sources: q>'), 1]);
  expect([(await workflow(...words)).stderr, model.requests.length]).toEqual([
    expect.stringContaining('4 agents, 4 reused'),
    4,
  ]);
});

it('the example migrate-and-land lands its edits', async () => {
  const { workflow, cwd } = await setUp({ 'a.js': 'var' }, ({ firstPrompt, step }) => {
    if (firstPrompt.startsWith('List')) return call('structured_output', { files: ['b.js'] });
    return step === 0 ? call('write_file', { path: 'b.js', content: 'const' }) : 'done';
  });
  const git = commitAll(cwd);
  const args = JSON.stringify({ change: 'const', check: 'grep const b.js' });
  const { json } = await workflow(
    example('migrate-and-land'),
    '--sandbox',
    'workspace-write',
    '--args',
    args,
    '--json',
  );
  expect([json[0].value, git('show', 'migration:b.js')]).toMatchObject([[{ status: 'merged' }], 'const']);
});
