import { expect, test } from 'vitest';
import { inRepository, shellModel } from '../../support/edits.js';

const FILES = { '.gitignore': 'out\n', a: 'old', spec: '' };
const model = () => shellModel(({ prompt }) => prompt);
const UNIQUE = 'cat /proc/sys/kernel/random/uuid';

/** For tasks of one run, one after another: the first task whose check printed the same, or else its stop reason. */
async function checksOf(prompts: string[], task: object) {
  const { runtime } = await inRepository(FILES, model(), { concurrency: 1, sandbox: 'full-access' });
  const tasks = prompts.map((prompt) => ({
    prompt,
    isolation: 'worktree',
    sandbox: 'workspace-write',
    rounds: 1,
    ...task,
  }));
  const results = [];
  for await (const result of runtime.fanOut(tasks)) results[result.index] = result;
  const outputs = results.map(({ check }) => check.output);
  return results.map(({ stopReason, check }) =>
    stopReason === 'completed' ? outputs.indexOf(check.output) : stopReason,
  );
}

test('a check is not run again on files and an answer that it has passed', async () => {
  const prompts = ['true', 'echo new > a', 'touch a', 'echo new > a; :', 'echo other > a'];
  expect(await checksOf(prompts, { check: UNIQUE })).toEqual([0, 1, 0, 1, 4]);
});

test('it is run again if it is not confined', async () => {
  expect(await checksOf(['true', ':'], { check: UNIQUE, sandbox: 'full-access' })).toEqual([0, 1]);
});

test.each(['touch out', 'mkdir empty'])(
  'a pass that rests on "%s", which git does not see, speaks for no other',
  async (prompt) => {
    expect(await checksOf([prompt, 'true'], { check: 'test -e out -o -e empty' })).toEqual([0, 'check-failed']);
  },
);

test('nor does one that changed a protected file', async () => {
  const task = { check: 'echo new > spec', protect: ['spec'] };
  expect(await checksOf(['true', ':'], task)).toEqual(['check-failed', 'check-failed']);
});
