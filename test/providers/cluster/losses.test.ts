import { describe, expect, it } from 'vitest';
import { project } from '../../support/cli.js';
import { fleet, startProxy } from '../../support/cluster.js';
import { captureLogs } from '../../support/logs.js';
import { call, never, tasks } from '../../support/runtime.js';
import { calls, eventually, gate, recite, subagent } from '../../support/script.js';

describe('losing a part', () => {
  /** A root whose child has written once, and is in a model call that only a second try gets an answer to. */
  async function midway(drain = '1s', isProxied = false) {
    const first = gate();
    let tries = 0;
    const context = await fleet({
      root: [calls(subagent('child')), recite],
      child: [
        call('effect', { line: 'before' }),
        () => (tries++ === 0 ? first.step(call('effect', { line: 'stale' }))() : 'carried on'),
        'stale answer',
      ],
    });
    const link = await startProxy(context.redis);
    const one = await context.hire('one', {}, { args: ['--drain', drain], url: isProxied ? link.url : undefined });
    const child = await context.runtime.start('fleet', { prompt: 'root', delegate: true });
    await eventually(() => expect(tries).toBe(1));
    const steps = () => context.requestsOf('child').map(({ step }) => step);
    return { ...context, one, link, child, first, steps };
  }

  it('a worker that is killed has its subtree carried on from the last stored step', async () => {
    const logs = captureLogs();
    const { hire, one, child, steps, effects, runtime } = await midway();
    await hire('two');
    one.process.kill('SIGKILL');
    expect(await child.result).toMatchObject({
      stopReason: 'completed',
      output: expect.stringContaining('carried on'),
    });
    expect([steps(), effects()]).toEqual([[0, 1, 1], ['before']]);
    expect(await runtime.listDescendants(child.id)).toMatchObject([
      { where: 'two', usage: { steps: 2, estimated: true } },
    ]);
    expect(logs).toMatchObject([{ msg: 'A cluster worker was lost', worker: 'one' }]);
  });

  it('a worker that was frozen can write nothing for what it lost, and goes back to work', async () => {
    const { hire, one, child, first, effects, runtime, run } = await midway();
    const two = await hire('two');
    one.process.kill('SIGSTOP');
    await child.result;
    const [below] = await runtime.listChildren(child.id);
    const logs = () => Promise.all([child.id, below.id].map((id) => runtime.history(id)));
    const before = await logs();
    first.open();
    two.process.kill('SIGTERM');
    await two.done;
    one.process.kill('SIGCONT');
    expect(await run({ prompt: 'again' })).toMatchObject({ stopReason: 'completed' });
    expect([await logs(), effects()]).toEqual([before, ['before']]);
  });

  it('a worker that is cut off stops by itself, loses its subtree, and goes back to work over new connections', async () => {
    const { hire, link, child, requestsOf, effects, steps, run } = await midway('1s', true);
    const two = await hire('two');
    link.cut();
    await requestsOf('child')[1].closed;
    expect(await child.result).toMatchObject({ output: expect.stringContaining('carried on') });
    two.process.kill('SIGTERM');
    await two.done;
    link.mend();
    expect(await run({ prompt: 'again' })).toMatchObject({ stopReason: 'completed' });
    expect([steps(), effects()]).toEqual([[0, 1, 1], ['before']]);
  });

  it('a frozen worker does not hold up a kill', async () => {
    const { one, child, runtime } = await midway();
    one.process.kill('SIGSTOP');
    await runtime.kill(child.id);
    expect([await child.result, ...(await runtime.listChildren(child.id))].map(({ stopReason }) => stopReason)).toEqual(
      ['aborted', 'aborted'],
    );
  });

  it('SIGTERM makes a worker hand over what it cannot finish in time', async () => {
    const { hire, one, child, steps } = await midway();
    await hire('two');
    one.process.kill('SIGTERM');
    expect([(await one.done).status, (await child.result).stopReason, steps()]).toEqual([0, 'completed', [0, 1, 1]]);
  });

  it('SIGTERM takes nothing from a worker that finishes in time', async () => {
    const { one, child, first, steps } = await midway('10m');
    one.process.kill('SIGTERM');
    await one.printed('Draining 1 task', 'stderr');
    first.open();
    expect([(await one.done).status, (await child.result).stopReason, steps()]).toEqual([0, 'completed', [0, 1, 2]]);
  });

  it.each(['SIGTERM', 'SIGKILL'])("a task's own step that %s cuts off is charged once", async (signal) => {
    let tries = 0;
    const { hire, runtime } = await fleet(() => (tries++ === 0 ? never : 'ok'));
    const one = await hire('one', {}, { args: ['--drain', '1ms'] });
    const { id, result } = await runtime.start('fleet', { prompt: 'x' });
    await eventually(() => expect(tries).toBe(1));
    await hire('two');
    one.process.kill(signal);
    await result;
    expect((await runtime.history(id)).flatMap(({ usage }) => usage?.estimated ?? [])).toEqual([true, false]);
  });

  it('a Redis that is killed and restarted loses nothing', async () => {
    const { redis, child, first, effects, runtime } = await midway();
    const queued = await Promise.all(tasks(30).map((task) => runtime.start('fleet', task)));
    await redis.kill();
    await eventually(() => expect(runtime.holdups()).toEqual([expect.stringContaining('to come back')]));
    first.open();
    await redis.start();
    const results = await Promise.all([child, ...queued].map(({ result }) => result));
    expect(results.map(({ stopReason }) => stopReason)).toEqual(Array(31).fill('completed'));
    expect(effects().filter((line) => line === 'before')).toHaveLength(1);
  });

  it('a submitter that is killed has its work stopped, and resumes it', async () => {
    let isFirstLife = true;
    const { hire, config, requestsOf, effects } = await fleet({
      root: [calls(subagent('child')), recite],
      child: [call('effect', { line: 'once' }), () => (isFirstLife ? never : 'carried on')],
    });
    await hire('one');
    const { start, run } = project({ 'c.json': { ...config, cwd: undefined } });
    const first = start(['run', '--prompt', 'root', '--delegate', '--config', 'c.json']);
    await eventually(() => expect(requestsOf('child')).toHaveLength(2));
    expect((await run(['list'])).stdout).toMatch(/root.*fleet on one.*child.*spawn on one/s);
    first.process.kill('SIGKILL');
    await requestsOf('child')[1].closed;
    isFirstLife = false;
    expect((await run(['resume', '--json'])).json).toMatchObject([
      { stopReason: 'completed', output: expect.stringContaining('carried on') },
    ]);
    expect([requestsOf('child').map(({ step }) => step), effects()]).toEqual([[0, 1, 1], ['once']]);
  });
});
