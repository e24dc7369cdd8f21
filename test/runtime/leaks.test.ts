import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { call, setUp } from '../support/runtime.js';
import { calls, subagent } from '../support/script.js';

it('after 10,000 children, listeners, handles, threads and objects are back where they began', {
  timeout: 600_000,
}, async () => {
  const { config, model, cwd } = await setUp(({ prompt, step }) => {
    model.requests.length = 0;
    return step > 0
      ? 'done'
      : ({ parent: calls(subagent('leaf')), tool: call('glob', { pattern: 'none' }) }[prompt] ?? 'done');
  });
  const script = fileURLToPath(new URL('./leaks.mjs', import.meta.url));
  const options = { env: { HOME: cwd } };
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ['--expose-gc', script, JSON.stringify(config)],
    options,
  );
  const { before, warm, after, closed, children } = JSON.parse(stdout);
  expect([children >= 10_000, stderr]).toEqual([true, '']);
  expect({ ...after, heap: 0 }).toEqual({ ...warm, heap: 0 });
  // A child that stayed would hold several kilobytes.
  expect((after.heap - warm.heap) / children).toBeLessThan(200);
  expect(closed).toMatchObject({ processes: 0, resources: before });
});
