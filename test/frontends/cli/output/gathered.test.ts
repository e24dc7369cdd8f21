import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { Gathered } from '../../../../src/frontends/cli/output/gathered.js';
import { deferred } from '../../../../src/util/deferred.js';

function gathering(read = Promise.resolve()) {
  const writes: string[] = [];
  const gathered = new Gathered((text) => {
    writes.push(text);
    return read;
  });
  return { writes, gathered };
}

it("writes one turn's texts together, without waiting for more", async () => {
  const { writes, gathered } = gathering();
  await gathered.add('a');
  await gathered.add('b');
  expect(writes).toEqual([]);
  await setImmediate();
  await gathered.add('c');
  await setImmediate();
  expect(writes).toEqual(['ab', 'c']);
});

it('writes at once when it is flushed, and nothing twice', async () => {
  const { writes, gathered } = gathering();
  await gathered.add('a');
  await gathered.flush();
  expect(writes).toEqual(['a']);
  await gathered.flush();
  await setImmediate();
  expect(writes).toEqual(['a']);
});

it('holds little, even if the event loop never turns', async () => {
  const { writes, gathered } = gathering();
  const lines = Array.from({ length: 1000 }, (_, n) => `${n}\n`.padStart(1000));
  for (const line of lines) await gathered.add(line);
  await gathered.flush();
  expect(writes.join('')).toBe(lines.join(''));
  expect(Math.max(...writes.map(({ length }) => length))).toBeLessThan(100_000);
});

it.each(['add', 'flush'] as const)('makes %s wait while the reader is behind', async (method) => {
  const read = deferred();
  const { gathered } = gathering(read.promise);
  await gathered.add('a');
  await setImmediate();
  const next = gathered[method]('b').then(() => 'went on');
  expect(await Promise.race([next, setImmediate('waits')])).toBe('waits');
  read.resolve();
  expect(await next).toBe('went on');
});
