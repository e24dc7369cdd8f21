import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { call, setUp } from './support/runtime.js';

async function runExample(name, script = () => 'unused') {
  const { model, cwd } = await setUp(script);
  const file = fileURLToPath(new URL(`../examples/${name}.mjs`, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [file], {
    cwd,
    env: { HOME: cwd, MODEL_URL: model.url },
  });
  return stdout.trim().split('\n');
}

it('typed-fan-out', async () => {
  const lines = await runExample('typed-fan-out', ({ prompt }) =>
    call('structured_output', { mood: prompt.includes('Broke') ? 'bad' : 'good' }),
  );
  expect(lines.sort()).toEqual([
    'Broke on the second day. -> bad',
    'Fast, but loud. -> good',
    'Works as promised. -> good',
  ]);
});

it('continuable', async () => {
  expect(await runExample('continuable', ({ raw }) => (raw.includes('Moss') ? 'It is soft.' : 'Moss'))).toEqual([
    'Moss',
    'It is soft.',
  ]);
});

it('own-provider', async () => {
  expect(await runExample('own-provider')).toEqual(['completed: Liftoff', 'max-steps: 6…']);
});
