import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { deferred } from '../../../../src/util/deferred.js';
import { SharedTrips } from '../../../../workers/host/threads/shared-trips.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] }));
afterEach(() => void vi.useRealTimers());

/** As in the real pool, a cancelled trip fails if it has a thread, and never settles if it is queued. */
function pool() {
  const sent = [];
  const departures = [];
  const members = [];
  const send = (tasks) => {
    const { promise, resolve, reject } = deferred();
    const end = (settle) => {
      if (trip.state !== 'running') return;
      trip.state = 'ended';
      settle();
    };
    const trip = {
      state: 'queued',
      taken: [],
      start() {
        if (trip.state === 'queued') Object.assign(trip, { state: 'running', taken: tasks.map(({ id }) => id) });
      },
      finish: () => end(() => resolve(trip.taken.map((id) => [`outcome ${id}`]))),
      fail: () => end(() => reject(trip)),
      cancel() {
        trip.fail();
        trip.state = 'ended';
      },
    };
    sent.push(trip);
    return { result: promise, isQueued: () => trip.state === 'queued', cancel: trip.cancel };
  };
  const trips = new SharedTrips(send, (depart) => departures.push(depart));
  const depart = () => {
    for (const each of departures.splice(0)) each();
  };
  return {
    sent,
    members,
    depart,
    join() {
      const id = members.length;
      const member = { id, ends: [], isCancelled: false, ...trips.join({ id }) };
      const note = (end) => member.ends.push(end);
      member.result.then(note, note);
      members.push(member);
    },
    cancel(member) {
      if (!member || member.isCancelled) return;
      member.isCancelled = true;
      member.cancel();
    },
    async finishAll() {
      depart();
      await setImmediate();
      for (const trip of sent) {
        trip.start();
        trip.finish();
      }
      await setImmediate();
    },
  };
}

it('takes along those that come while it is queued, and none after', async () => {
  const { sent, join, depart, finishAll } = pool();
  join();
  depart();
  join();
  sent[0].start();
  join();
  await finishAll();
  expect(sent.map(({ taken }) => taken)).toEqual([[0, 1], [2]]);
});

it('ends its thread only once all are cancelled', () => {
  const { sent, members, join, depart, cancel } = pool();
  join();
  join();
  depart();
  sent[0].start();
  cancel(members[0]);
  expect(sent[0].state).toBe('running');
  cancel(members[1]);
  expect(sent[0].state).toBe('ended');
});

it('waits in the queue for any time, but leaves a blocked thread', async () => {
  const { sent, members, join, depart, finishAll } = pool();
  join();
  join();
  depart();
  vi.advanceTimersByTime(60_000);
  sent[0].start();
  vi.advanceTimersByTime(2000);
  expect(sent[0].state).toBe('running');
  vi.advanceTimersByTime(2000);
  await finishAll();
  expect(sent.map(({ taken }) => taken)).toEqual([[0, 1], [0], [1]]);
  expect(members.map(({ ends }) => ends)).toEqual([[['outcome 0']], [['outcome 1']]]);
});

const step = fc.record({
  type: fc.constantFrom('join', 'join', 'depart', 'start', 'start', 'finish', 'fail', 'cancel', 'wait'),
  which: fc.nat(),
  settles: fc.boolean(),
});

it('gives each task that is not cancelled its own outcome, whatever becomes of the others', async () => {
  const property = fc.asyncProperty(fc.array(step, { maxLength: 60, size: 'max' }), async (steps) => {
    const { sent, members, join, depart, cancel, finishAll } = pool();
    for (const { type, which, settles } of steps) {
      const open = sent.filter(({ state }) => state !== 'ended');
      if (type === 'join') join();
      else if (type === 'depart') depart();
      else if (type === 'cancel') cancel(members[which % members.length]);
      else if (type === 'wait') vi.advanceTimersByTime(2000);
      else open[which % open.length]?.[type]();
      if (settles) await setImmediate();
    }
    await finishAll();
    for (const { id, ends } of members.filter(({ isCancelled }) => !isCancelled)) {
      const [first, second, ...more] = sent.filter(({ taken }) => taken.includes(id));
      expect(first).toBeDefined();
      expect(more).toEqual([]);
      if (second) expect(second.taken).toEqual([id]);
      // Only the failure of a thread that it had for itself is its own.
      expect(ends).toEqual([second && ends[0] === second ? second : [`outcome ${id}`]]);
    }
    vi.advanceTimersByTime(2000);
    expect(vi.getTimerCount()).toBe(0);
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 500 });
});
