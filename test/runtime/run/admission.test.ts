import { describe, expect, it } from 'vitest';
import { inRepository } from '../../support/edits.js';
import { collect, never, openRuntime, setUp } from '../../support/runtime.js';
import { scriptOf } from '../../support/workflow.js';

const task = { prompt: 'x' };
const script = scriptOf('return 1');

it.each(
  Object.entries({
    submit: (runtime, options) => runtime.submit([task], options),
    forecast: (runtime, options) => runtime.forecast([task], options),
    start: (runtime, options) => runtime.createRun(options).start(undefined, task),
    fanOut: (runtime, options) => collect(runtime.createRun(options).fanOut([task])),
    workflow: (runtime, options) => runtime.workflow(script, options),
    submitWorkflow: (runtime, options) => runtime.submitWorkflow(script, options),
    planWorkflow: (runtime, options) => runtime.planWorkflow(script, options),
  }),
)('%s refuses a name that is in use', async (_, begin) => {
  const { runtime } = await setUp(() => never);
  await runtime.createRun({ name: 'busy' }).start(undefined, task);
  await expect(begin(runtime, { name: 'busy' })).rejects.toThrow('named busy, is still at work');
});

describe('a dry run refuses what the real one does', () => {
  it.each([
    ['a branch that is checked out', 'workspace-write', [task], { merge: { into: 'main' } }, 'is checked out'],
    ['a merge with nothing to write', 'read-only', [task], { merge: { into: 'out' } }, 'nothing to merge'],
    ['a signal', 'read-only', [{ ...task, signal: new AbortController().signal }], {}, 'cannot have a signal'],
  ])('%s', async (_, sandbox, tasks, options, why) => {
    const { runtime } = await inRepository({ a: '' }, () => 'ok', { sandbox });
    await expect(runtime.submit(tasks, options)).rejects.toThrow(why);
    await expect(runtime.forecast(tasks, options)).rejects.toThrow(why);
  });

  it.each([
    ['read-only', 'out', 'may not merge'],
    ['workspace-write', 'main', 'is checked out'],
  ])("a script's merge under %s into %s", async (sandbox, into, why) => {
    const { runtime } = await inRepository({ a: '' }, () => 'ok', { sandbox });
    const merges = scriptOf(`return merge([await agent.result('x', { isolation: 'worktree' })], { into: '${into}' })`);
    expect((await (await runtime.workflow(merges)).result).diagnostic).toContain(why);
    expect((await runtime.planWorkflow(merges)).diagnostic).toContain(why);
  });
});

it.each(['kill', 'pause'])('%s leaves a finished run as it is, with or without an owner', async (verb) => {
  const { runtime, config } = await setUp(() => 'ok');
  const { run } = await runtime.submit([task]);
  await collect(runtime.resume(run));
  await runtime[verb](run);
  await runtime.close();
  const later = await openRuntime(config);
  await later[verb](run);
  expect((await later.status(run)).state).toBe('ended');
});
