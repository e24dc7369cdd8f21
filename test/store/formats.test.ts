import { copyFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect, it } from 'vitest';
import { readStore } from '../../src/store/reader.js';
import { FORMAT_VERSION } from '../../src/store/schema.js';
import { collect, setUp, temporaryFolder } from '../support/runtime.js';

const FIXTURES = join(import.meta.dirname, 'fixtures');
const versions = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

it('has a fixture for every format', () => {
  expect(readdirSync(FIXTURES).sort()).toEqual(versions.map((version) => `format-${version}.db`).sort());
});

it.each(versions)('a store of format %i opens whole, and its children go on', async (version) => {
  const state = temporaryFolder();
  copyFileSync(join(FIXTURES, `format-${version}.db`), join(state, 'store.db'));
  const { runtime, model } = await setUp(({ results, prompt }) => results[0] ?? `${prompt} now`, { state });

  const [parent, plain] = await collect(runtime.resume());
  expect([parent.output, plain.output]).toEqual([expect.stringContaining('\nunfinished now\n'), 'unfinished now']);
  expect(await runtime.listChildren(parent.id)).toMatchObject([{ label: 'child', stopReason: 'completed' }]);

  const store = readStore(state);
  const [talker, forked, typed, loop] = await collect(runtime.resume(store.runs()[1].id));
  expect([talker, forked, typed, loop]).toMatchObject([
    { turn: 2, output: 'second turn answered' },
    { provider: 'fork', output: 'forked answered' },
    { structured: { count: 3 } },
    { stopReason: 'max-steps', usage: { steps: 2, inputTokens: 200 } },
  ]);
  await (await runtime.followup(forked.id, 'more')).result;
  expect(model.requests.at(-1).raw).toMatch(/A pirate.*talker answered.*second turn answered.*forked answered.*more/s);
});

it("the merge that format 2 kept among the command line's settings becomes the run's own", async () => {
  const state = temporaryFolder();
  copyFileSync(join(FIXTURES, 'format-2.db'), join(state, 'store.db'));
  const db = new Database(join(state, 'store.db'));
  db.exec(`UPDATE runs SET data = json_set(data, '$.launch', json('{"merge": {"into": "out"}, "other": 1}'))`);
  db.close();
  await (await setUp(() => 'ok', { state })).run({ prompt: 'opens it for writing' });

  const [options, launch] = [{ into: 'out' }, { other: 1 }];
  const runs = readStore(state).runs().slice(1);
  expect(runs.map(({ merge, launch }) => ({ merge, launch }))).toEqual([
    { merge: { options, state: 'due' }, launch },
    { merge: { options, state: 'done' }, launch },
  ]);
});
