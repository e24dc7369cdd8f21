import fc from 'fast-check';
import { expect, it } from 'vitest';
import { WorkQueue } from '../../src/scheduler/work-queue.js';

const SHARED = 3;
const tick = () => new Promise(setImmediate);
const action = fc.record({
  type: fc.constantFrom('add', 'add', 'add', 'end', 'end', 'set'),
  run: fc.nat(1),
  number: fc.integer({ min: 1, max: 6 }),
});

it('starts each child once, only under its limit, and leaves no slot unused, however limits change', async () => {
  const property = fc.asyncProperty(fc.array(action, { maxLength: 60, size: 'max' }), async (actions) => {
    const queue = new WorkQueue(SHARED);
    const runs = [0, 1].map(() => ({ concurrency: undefined, waiting: 0, working: [] }));
    const load = (run) =>
      (run.concurrency ? [run] : runs.filter(({ concurrency }) => !concurrency)).flatMap(({ working }) => working)
        .length;
    const hasRoom = (run) => load(run) < (run.concurrency ?? SHARED);
    const startedWithRoom = [];
    for (const { type, number, ...which } of actions) {
      const run = runs[which.run];
      if (type === 'add') {
        run.waiting++;
        const hold = () => {
          startedWithRoom.push(hasRoom(run));
          run.waiting--;
          return new Promise((end) => run.working.push(end));
        };
        queue.add(run, hold, number);
      } else if (type === 'end') run.working.splice(number % run.working.length, 1)[0]?.();
      else queue.update(Object.assign(run, { concurrency: number }));
      await tick();
      expect(startedWithRoom).not.toContain(false);
      expect(runs.filter((each) => each.waiting < 0 || (each.waiting > 0 && hasRoom(each)))).toEqual([]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});
