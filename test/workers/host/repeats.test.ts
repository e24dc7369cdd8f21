import { expect, it } from 'vitest';
import { Repeats } from '../../../workers/host/repeats.js';
import { call, setUp } from '../../support/runtime.js';

/** Plays `[name, arguments, result]` for each step, and gives the steps at which the child is first told, and stopped. */
function play(callAt) {
  const repeats = new Repeats();
  let told: number | undefined;
  for (let step = 1; step <= 100; step++) {
    const advice = repeats.advice();
    if (advice?.giveUp) return { told, stopped: step };
    if (advice) told ??= step - 1;
    const [name, args, content, isError] = callAt(step);
    repeats.add({ name, arguments: args }, { content, isError });
  }
  return { told };
}

it.each([
  ['one call', () => ['grep', 'a', 'none'], { told: 4, stopped: 16 }],
  ['two calls in turn', (step) => ['grep', `${step % 2}`, 'none'], { told: 8, stopped: 20 }],
  ['a result that changes', (step) => ['status', '', `${step}%`], {}],
  [
    'the same test after each new edit',
    (step) => (step % 2 ? ['edit_file', `${step}`, 'ok'] : ['bash', 'npm test', 'failed']),
    {},
  ],
  ['job_output', () => ['job_output', '{}', 'running'], {}],
  ['job_output that fails', () => ['job_output', '{}', 'No such job.', true], { told: 4, stopped: 16 }],
  ['a command that sleeps', () => ['bash', 'sleep 30; cat status', 'pending'], {}],
  ["a user's tool that waits", () => ['waitForBuild', '{}', 'pending'], {}],
])('%s', (_, callAt, expected) => {
  expect(play(callAt)).toEqual(expected);
});

it('a child that is told can still finish, and one that goes on ends as an error', async () => {
  const { run } = await setUp(({ firstPrompt, prompt }) =>
    firstPrompt === 'heeds' && prompt.includes('same call') ? 'done' : call('glob', { pattern: '*.md' }),
  );
  expect(await run('heeds')).toMatchObject({ stopReason: 'completed', usage: { steps: 5 } });
  expect(await run('goes on')).toMatchObject({
    stopReason: 'error',
    usage: { steps: 15 },
    diagnostic: expect.stringMatching(/repeating the same call.*glob.*\*\.md/),
  });
});
