import { expect, it, onTestFinished } from 'vitest';
import { Mailbox } from '../../../providers/cluster/mailbox.js';
import { queueOf } from '../../../providers/cluster/offers.js';
import { connect, PREFIX } from '../../../providers/cluster/redis.js';
import { ClusterWorker } from '../../../providers/cluster/worker.js';
import { startRedis } from '../../support/cluster.js';
import { eventually, gate } from '../../support/script.js';

/** A worker whose turns do nothing by themselves, and a submitter that the test speaks for. */
async function stage() {
  const server = await startRedis();
  const { redis, bullmq } = await connect(server);
  const offer = { providers: { spawn: true }, defaultProvider: 'spawn', models: {}, sandbox: 'read-only', tools: [] };
  const turns = {};
  const runSubtree = (_, { job }, send) => {
    const { opened: done, open: end } = gate();
    turns[job] = { end, reply: () => send({ type: 'event', event: { type: 'reply' } }) };
    return { done, receive: end, abandon: end };
  };
  const worker = new ClusterWorker(await connect(server), runSubtree, { where: 'here', capacity: 8, offer }, () => {});
  const hellos = [];
  const byes = [];
  const submitter = new Mailbox(redis, {
    receive: (from, message) => ({ hello: hellos, bye: byes })[message.type]?.push({ ...message, from }),
    peers: () => hellos.map(({ from }) => from),
    lost() {},
  });
  const queue = new bullmq.Queue(queueOf(offer), { connection: redis, prefix: PREFIX });
  onTestFinished(async () => {
    await Promise.all([worker.close(), submitter.close(), queue.close()]);
    redis.disconnect();
  });
  const add = (jobId, losses = 0) => queue.add('turn', { submitter: submitter.id, losses }, { jobId });
  async function assign(job) {
    await eventually(() => expect(hellos.map((hello) => hello.job)).toContain(job));
    const { from, assignment } = hellos.find((hello) => hello.job === job);
    submitter.send(from, { type: 'snapshot', snapshot: { job }, assignment });
    await eventually(() => expect(turns[job]).toBeDefined());
    return turns[job];
  }
  return { add, assign, hellos, byes, turns, submitter, redis };
}

it('asks again for a turn that it is not sent', async () => {
  const { add, hellos } = await stage();
  await add('a');
  await eventually(() => expect(hellos.length).toBeGreaterThan(1));
  expect(hellos[1]).toEqual(hellos[0]);
});

it('does not start a turn that it gives up because an earlier message went missing', async () => {
  const { add, hellos, byes, turns, submitter, redis } = await stage();
  await add('a');
  await eventually(() => expect(hellos).not.toEqual([]));
  const [{ from, assignment }] = hellos;
  const afterGap = [submitter.id, 1001, 1000, [{ type: 'snapshot', snapshot: { job: 'a' }, assignment }]];
  await redis.xadd(`${PREFIX}:mailbox:${from}`, '*', '', JSON.stringify(afterGap));
  await eventually(() => expect(byes).toHaveLength(1));
  expect(turns).toEqual({});
});

it('runs tasks that workers were lost under one at a time, until each has come through a step', async () => {
  const { add, assign, hellos } = await stage();
  const asked = () => [...new Set(hellos.map(({ job }) => job))].join('');
  for (const job of 'abc') await add(job, 2);
  await add('x');
  const [a] = [await assign('a'), await assign('x')];
  a.reply();
  await add('y');
  await assign('y');
  expect(asked()).toBe('axy');

  a.reply();
  const b = await assign('b');
  expect(asked()).toBe('axyb');
  b.end();
  await assign('c');
});
