import { expect, it, onTestFinished } from 'vitest';
import { Mailbox } from '../../../providers/cluster/mailbox.js';
import { advertise } from '../../../providers/cluster/offers.js';
import { connect, PREFIX } from '../../../providers/cluster/redis.js';
import { startRedis } from '../../support/cluster.js';
import { openRuntime } from '../../support/runtime.js';
import { eventually } from '../../support/script.js';

it('gives up on a task that one worker after another takes and loses, with no step gained', async () => {
  const { url } = await startRedis();
  const { redis, bullmq } = await connect({ url });
  const offer = { providers: { spawn: true }, defaultProvider: 'spawn', models: {}, sandbox: 'read-only', tools: [] };
  const runtime = await openRuntime({ providers: { fleet: { type: 'cluster', url } } });
  const { result } = await runtime.start('fleet', { prompt: 'poison' });
  const queue = new bullmq.Queue('doomed', { connection: redis, prefix: PREFIX });
  const job = await eventually(async () => {
    await advertise(redis, 'doomed', { where: 'doomed', capacity: 1, queue: 'doomed', offer });
    const [first] = await queue.getJobs();
    expect(first).toBeDefined();
    return first;
  });

  // Each snapshot is answered as it would be after its worker had died: by the next one to get the job.
  let takers = 0;
  const take = () => {
    takers++;
    // A request that is repeated, for this assignment or the one before it, is no new taker.
    for (const assignment of [takers, takers, takers - 1 || 1])
      mailbox.send(job.data.submitter, { type: 'hello', assignment: `${assignment}`, job: job.id, where: 'doomed' });
  };
  const mailbox = new Mailbox(redis, {
    receive: (_, { type }) => type === 'snapshot' && takers < 50 && take(),
    peers: () => [job.data.submitter],
    lost() {},
  });
  onTestFinished(async () => {
    await Promise.all([mailbox.close(), queue.close()]);
    redis.disconnect();
  });
  take();

  expect(await result).toMatchObject({ stopReason: 'crashed', diagnostic: expect.stringContaining('5 workers') });
  expect(takers).toBe(6);
});
