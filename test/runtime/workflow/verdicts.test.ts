import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { scene } from '../../frontends/cli/support.js';
import { collect, never } from '../../support/runtime.js';
import { scriptOf, setUpWorkflow } from '../../support/workflow.js';

const model = ({ prompt }) => ({ hang: never, refuse: { text: 'No.', finish: 'refusal' } })[prompt] ?? 'ok';

describe('a script that returns while agents are at work', () => {
  it.each([
    'return [1, 2].map(() => agent("hang"))',
    '[1, 2].forEach(async () => { await agent("hang") })',
    'parallel([() => agent("hang"), () => agent("hang")])',
    'pipeline([1, 2], () => agent("hang"))',
  ])('is an error: %s', async (body) => {
    const { flow } = await setUpWorkflow(model);
    const diagnostic = expect.stringContaining('before 2 of its agents or merges had ended, since it did not await');
    expect(await flow(body)).toMatchObject({ stopReason: 'error', diagnostic });
  });

  it.each([
    'return Promise.race([agent("hang"), agent("x")])',
    'return Promise.any([agent("hang"), agent("x")])',
    'return Promise.all([agent("hang"), agent("x").then((value) => { throw value })]).catch((value) => value)',
  ])('completes, with a note, if it raced them: %s', async (body) => {
    const { flow } = await setUpWorkflow(model);
    const notes = [expect.stringContaining('so those were stopped')];
    expect(await flow(body)).toMatchObject({ stopReason: 'completed', value: 'ok', notes });
  });
});

it('each agent that gave null is counted with its reason, in the result and the summary', async () => {
  const body = `return parallel([['x'], ['refuse'], ['x', { check: 'false', rounds: 1 }], ['x', { agentType: 'nobody' }]]
    .map((call) => () => agent(...call)))`;
  const { run, flags } = await scene({ 'w.js': scriptOf(body) }, model);
  const { json, stderr } = await run(['workflow', 'w.js', '--json', '--sandbox', 'full-access', ...flags]);
  expect(json[0].agents).toEqual({
    total: 4,
    reused: 0,
    lost: 0,
    unanswered: { refusal: 1, 'check-failed': 1, error: 1 },
  });
  expect(stderr).toMatch(/of its 4 agents, 3 gave no answer \(.*1 refusal/);
});

describe('a script that threw, and was mended', () => {
  const script = (end) =>
    scriptOf(`const found = await parallel([1, 2].map((n) => () => agent('x' + n)));\n  return ${end};`);

  it('shows its file and line, is said to have changed, and is run by a retry', async () => {
    const { run, flags, write, model } = await scene({ 'w.js': script('found.jion()') });
    const first = await run(['workflow', 'w.js', '--json', ...flags]);
    expect(first.json[0].diagnostic).toMatch(/^w\.js, line 3: TypeError.*\(in: return found\.jion\(\);\)$/);
    write('w.js', script('found.join()'));
    expect((await run(['resume'])).stderr).toContain('w.js has changed since this run began');
    expect((await run(['resume', '--retry', 'error', '--json'])).json[0].value).toBe('echo x1,echo x2');
    expect((await run(['resume'])).stderr).not.toContain('has changed');
    expect(model.requests).toHaveLength(2);
  });

  it('is refused by a retry while it cannot be read', async () => {
    const { runtime, cwd } = await setUpWorkflow(model, { files: { 'w.js': script('found.jion()') } });
    const { run, result } = await runtime.workflow({ scriptPath: 'w.js' });
    await result;
    writeFileSync(`${cwd}/w.js`, script('found.join('));
    await expect(collect(runtime.resume(run, { retry: ['error'] }))).rejects.toThrow('w.js: Line 3');
  });
});
