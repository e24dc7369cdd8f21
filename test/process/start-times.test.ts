import fc from 'fast-check';
import { expect, test } from 'vitest';
import { StartTimes } from '../../src/process/start-times.js';

const IDS = 32;

test("a start time that is kept is never an earlier process's with the same id", () => {
  // Less than a full circle of ids between two looks, unless seconds have passed.
  const look = fc.oneof(
    fc.record({ forks: fc.nat(IDS - 1), ms: fc.nat(300) }),
    fc.record({ forks: fc.nat(3 * IDS), ms: fc.constant(2000) }),
  );
  fc.assert(
    fc.property(fc.array(look), (looks) => {
      const known = new StartTimes();
      const started = new Map();
      let [serial, now] = [0, 0];
      for (const { forks, ms } of looks) {
        for (let fork = 0; fork < forks; fork++) started.set((serial % IDS) + 1, serial++);
        now += ms;
        known.advance(serial && ((serial - 1) % IDS) + 1, now);
        for (const [pid, time] of known) expect(time).toBe(started.get(pid));
        for (const [pid, time] of started) known.set(pid, time);
      }
    }),
    { seed: 33 },
  );
});

test('it keeps those whose ids have not been passed, but only if the system tells its last id', () => {
  const known = new StartTimes();
  known.advance(10, 0);
  known.set(5, 1).set(12, 1).set(30, 1);
  known.advance(20, 1);
  expect([...known.keys()]).toEqual([5, 30]);
  known.advance(0, 2);
  known.set(5, 1).advance(0, 3);
  expect(known.size).toBe(0);
});
