import { expect, test } from 'vitest';
import { scene, tasks } from './support.js';

test("a run says which provider's own limit keeps it below -j", async () => {
  const config = { providers: { spawn: { type: 'spawn', concurrency: 1 } } };
  const { start, flags, release } = await scene({ 'c.json': config, 't.jsonl': tasks('hold 1', 'hold 2') });
  const running = start(['run', 't.jsonl', '--config', 'c.json', '-j', '20', ...flags]);
  await running.printed('The provider spawn runs 1 at a time (providers.spawn.concurrency).', 'stderr');
  release();
  expect(await running.done).toMatchObject({ status: 0 });
});

test.each([
  [{}, [], true],
  [{}, ['--no-instructions'], false],
  [{ instructions: false }, [], false],
])('with the config %j and the flags %j, a child has the instructions: %s', async (config, more, has) => {
  const { run, flags, model } = await scene({ 'c.json': config, 'AGENTS.md': 'Use tabs.' });
  await run(['run', '--prompt', 'Go.', '--config', 'c.json', ...flags, ...more]);
  expect(model.requests[0]?.system.includes('Use tabs.')).toBe(has);
});
