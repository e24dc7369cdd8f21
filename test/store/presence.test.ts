import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { collectGarbage } from '../../src/store/gc.js';
import { Presence } from '../../src/store/presence.js';
import { readStore } from '../../src/store/reader.js';
import { collect, openRuntime, setUp, tasks, temporaryFolder } from '../support/runtime.js';

const ELSEWHERE = { host: 'node-7', boot: 'another-boot' };
const MINUTE = 60_000;

/** As if nobody had renewed for a minute. */
function age(folder) {
  const then = new Date(Date.now() - MINUTE);
  for (const name of readdirSync(join(folder, 'owners'))) utimesSync(join(folder, 'owners', name), then, then);
}

it('while another machine writes to a store, nothing here opens it', async () => {
  const { runtime, config, cwd, model } = await setUp(() => 'ok');
  const folder = join(cwd, '.offshoot');
  await runtime.submit(tasks(1));
  expect(() => new Presence(folder, ELSEWHERE)).toThrow('in use on another machine');
  await runtime.close();

  const other = new Presence(folder, ELSEWHERE);
  const resume = async () => collect((await openRuntime(config)).resume());
  await expect(resume()).rejects.toThrow('in use on another machine, node-7');
  await expect(collectGarbage(folder, { before: 0 })).rejects.toThrow('node-7');
  expect(() => readStore(folder)).toThrow('node-7');
  expect([model.requests, other.renew(Date.now() + MINUTE)]).toEqual([[], true]);

  other.end();
  expect(await resume()).toMatchObject([{ stopReason: 'completed' }]);
});

it('a machine that has fallen silent is replaced, and may write no more when it wakes', () => {
  const folder = temporaryFolder();
  const frozen = new Presence(folder, ELSEWHERE);
  age(folder);
  new Presence(folder).end();
  expect(frozen.renew(Date.now() + MINUTE)).toBe(false);
});

it('a process of this machine that was only stopped for a while goes on', () => {
  const folder = temporaryFolder();
  const stopped = new Presence(folder);
  age(folder);
  new Presence(folder);
  expect(stopped.renew(Date.now() + MINUTE)).toBe(true);
});

it.each([
  ['containers of one boot', { host: 'a', boot: 'id-1' }, { host: 'b', boot: 'id-1' }, true],
  ['two Linux machines of one name', { host: 'a', boot: 'id-1' }, { host: 'a', boot: 'id-2' }, false],
  ['a laptop whose name has changed', { host: 'a', boot: '1000' }, { host: 'b', boot: '1001' }, true],
  ['a laptop whose clock was set', { host: 'a', boot: '1000' }, { host: 'a', boot: '5000' }, true],
  ['two laptops', { host: 'a', boot: '1000' }, { host: 'b', boot: '5000' }, false],
])('tells whether it is one machine: %s', (_, one, other, isOne) => {
  const folder = temporaryFolder();
  new Presence(folder, one);
  const enter = expect(() => new Presence(folder, other));
  (isOne ? enter.not : enter).toThrow();
});
