import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { setUp } from '../../support/runtime.js';
import { calls, parts, subagent } from '../../support/script.js';

const files = { 'AGENTS.md': 'Use tabs.' };

test.each([
  [{}, {}, true],
  [{}, { instructions: false }, false],
  [{ instructions: false }, {}, false],
  [{ instructions: false }, { instructions: true }, true],
  [{}, { toolFilter: { allow: [] } }, false],
  [{}, { toolFilter: { allow: ['bash'] } }, false],
  [{}, { toolFilter: { allow: ['grep'] } }, true],
])('with the config %j, the task %j has the instructions: %s', async (config, task, has) => {
  const { run, model } = await setUp(() => 'Done.', { files, ...config });
  await run({ prompt: 'Go.', ...task });
  expect(model.requests[0]?.system.includes('Use tabs.')).toBe(has);
});

test("a task that turns them off does so for its children, and for nobody else's", async () => {
  const script = parts({ lead: [calls(subagent('help')), 'Done.'] });
  const { run, model } = await setUp(script, { files, delegate: true });
  await run({ prompt: 'lead', instructions: false });
  await run('lead');
  expect(model.requests.map(({ system }) => system.includes('Use tabs.'))).toEqual([
    false,
    false,
    false,
    true,
    true,
    true,
  ]);
});

test('a new task sees that the file has changed, while a fork keeps what its parent had', async () => {
  const { run, model, cwd } = await setUp(() => 'Done.', { files });
  const parent = await run('First.');
  writeFileSync(join(cwd, 'AGENTS.md'), 'Use spaces.');
  const latest = () => run('Next.').then(() => model.requests.at(-1)?.system);
  await expect.poll(latest, { timeout: 20_000, interval: 300 }).toContain('Use spaces.');
  await run({ prompt: 'Fork.', parent: parent.id });
  expect(model.requests.at(-1)?.system).toBe(model.requests[0]?.system);
});

test('a key that someone wrote in them is not stored', async () => {
  const headers = { 'x-api-key': 'swordfish-1234567' };
  const { run, runtime } = await setUp(() => 'Done.', {
    files: { 'AGENTS.md': 'Use swordfish-1234567.' },
    model: { headers },
  });
  expect(JSON.stringify(await runtime.history((await run('Go.')).id))).toContain('Use [redacted].');
});
