import { expect, it, onTestFinished, vi } from 'vitest';
import { Mailbox } from '../../../providers/cluster/mailbox.js';
import { connect } from '../../../providers/cluster/redis.js';
import { startRedis } from '../../support/cluster.js';
import { eventually } from '../../support/script.js';

async function pair() {
  const { redis } = await connect(await startRedis());
  const seen = [];
  const open = () =>
    new Mailbox(redis, { receive: (_, message) => seen.push(message), peers: () => [], lost: () => seen.push('lost') });
  const [from, to] = [open(), open()];
  onTestFinished(async () => {
    await Promise.all([from.close(), to.close()]);
    redis.disconnect();
  });
  const send = async (message) => {
    from.send(to.id, message);
    await eventually(() => expect(seen.at(-1)).toBe(message));
  };
  return { redis, from, to, seen, send };
}

it('notices that a message has gone missing, even the first', async () => {
  const { redis, from, to, seen, send } = await pair();
  const xadd = vi.spyOn(redis, 'xadd').mockResolvedValueOnce(null);
  from.send(to.id, 'first');
  await eventually(() => expect(xadd).toHaveBeenCalled());
  await send('second');
  expect(seen).toEqual(['lost', 'second']);
});

it.each([['from'], ['to'], ['from', 'to']].map((sides) => [sides]))(
  'forgets a peer that it has no business with, and still hears it later: %j',
  async (sides) => {
    const ends = await pair();
    await ends.send('first');
    for (const side of sides) {
      for (let beat = 0; beat < 40; beat++) ends[side].heartbeat();
      expect(ends[side].peers.size).toBe(0);
    }
    await ends.send('second');
  },
);
