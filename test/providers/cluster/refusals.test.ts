import { expect, it, onTestFinished } from 'vitest';
import { checkCluster } from '../../../providers/cluster/check.js';
import { connect } from '../../../providers/cluster/redis.js';
import { fleet, startProxy, startRedis } from '../../support/cluster.js';
import { captureLogs } from '../../support/logs.js';
import { call, openRuntime } from '../../support/runtime.js';
import { eventually, gate } from '../../support/script.js';

async function adminOf(server) {
  const { redis } = await connect(server);
  onTestFinished(() => redis.disconnect());
  return redis;
}

/** A task that has written once, and whose next reply is held back. */
async function midway() {
  const logs = captureLogs();
  const reply = gate();
  const context = await fleet({
    task: [call('effect', { line: 'one' }), reply.step(call('effect', { line: 'two' })), 'done'],
  });
  const link = await startProxy(context.redis);
  const worker = await context.hire('one', {}, { url: link.url });
  const runtime = await openRuntime({ ...context.config, providers: { fleet: { type: 'cluster', url: link.url } } });
  const child = await runtime.start('fleet', { prompt: 'task' });
  await eventually(() => expect(context.requestsOf('task')).toHaveLength(2));
  const untilHeldUp = (why) =>
    eventually(async () => expect((await runtime.status(child.run)).holdups).toEqual([expect.stringMatching(why)]));
  return { ...context, runtime, logs, link, worker, child, reply, untilHeldUp, admin: await adminOf(context.redis) };
}

it.each([
  ['is out of memory', ['maxmemory', '1'], ['maxmemory', '0']],
  ['too few of its replicas', ['min-replicas-to-write', '1'], ['min-replicas-to-write', '0']],
])('a Redis that refuses writes (%s) is named as the cause, and costs no step', async (why, harm, mend) => {
  const { admin, runtime, worker, child, reply, untilHeldUp, logs, effects, requestsOf, redis } = await midway();
  await admin.config('SET', ...harm);
  reply.open();
  const later = await runtime.start('fleet', { prompt: 'later' });
  await Promise.all([untilHeldUp(why), worker.printed(why, 'stderr')]);
  expect((await checkCluster({ ...redis, tools: [] }, { sandbox: 'read-only' })).problem).toContain(why);

  await admin.config('SET', ...mend);
  expect([await child.result, await later.result]).toMatchObject([{ output: 'done' }, { output: 'later done' }]);
  expect([requestsOf('task').map(({ step }) => step), effects(), runtime.holdups()]).toEqual([
    [0, 1, 2],
    ['one', 'two'],
    [],
  ]);
  expect(logs.map(({ msg }) => msg)).toEqual([expect.stringContaining(why), 'Redis takes writes again']);
});

it.each(['is promoted again', 'has its address moved to the new primary'])(
  'a run goes on once a Redis that became a replica %s',
  async (remedy) => {
    const { admin, link, child, reply, untilHeldUp, effects, runtime } = await midway();
    const primary = await startRedis();
    await admin.replicaof('127.0.0.1', primary.port);
    reply.open();
    await untilHeldUp('is a replica');

    if (remedy === 'is promoted again') await admin.replicaof('NO', 'ONE');
    else link.leadTo(primary);
    expect(await child.result).toMatchObject({ stopReason: 'completed', output: 'done' });
    expect([effects(), runtime.holdups()]).toEqual([['one', 'two'], []]);
  },
);
