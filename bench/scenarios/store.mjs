import { mkdtempSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { OFFSHOOT, script } from '../contenders/index.mjs';
import { now } from '../harness/clock.mjs';
import { launch } from '../harness/processes.mjs';
import { inNewPlace } from '../harness/trial.mjs';
import { atMost } from './common.mjs';

const LISTED = 100;
const PAGE = 200;

export async function seed(children, place, seeder = 'offshoot-seed') {
  const state = mkdtempSync(join(homedir(), 'store-'));
  await launch(script(seeder, { children, state }), place).succeeded();
  return state;
}

async function list(state, children, place) {
  const started = now();
  const command = launch([...OFFSHOOT, 'list', '--state', state], place);
  await command.succeeded();
  const listMs = now() - started;
  const lines = command.output.stdout.split('\n').length - 1;
  if (lines < Math.min(LISTED, children)) throw new Error(`list printed ${lines} lines for ${children} children.`);
  return { listMs };
}

/** Gives `work` a way to ask a dashboard that has served only its page. */
export async function withDashboard(state, place, work) {
  const server = launch([...OFFSHOOT, 'ui', '--state', state, '--port', '0'], place);
  try {
    const [, origin, token] = await server.printed(/(http:\/\/[^/]+)\/#token=(\S+)\s/);
    const get = (path) => fetch(origin + path, { headers: { authorization: `Bearer ${token}` } });
    await (await get('/')).text();
    return await work(get);
  } finally {
    await server.stop();
  }
}

/** The two requests that the page makes before it paints. */
const firstPage = (state, children, place) =>
  withDashboard(state, place, async (get) => {
    const started = now();
    const { runs } = await (await get('/api/runs')).json();
    const page = await (await get(`/api/runs/${runs[0].id}/list?after=0&limit=${PAGE}`)).json();
    if (page.children.length !== Math.min(PAGE, children)) throw new Error('The first page is incomplete.');
    return { pageMs: now() - started };
  });

export const store = {
  title: 'Reading a store, and one a hundred times as large',
  children: 100_000,
  smoke: 200,
  cases: (large) =>
    Object.entries({ small: Math.ceil(large / 100), large }).map(([key, children]) => {
      let state;
      const run = () =>
        inNewPlace(async (place) => {
          state ??= await seed(children, place);
          return { children, ...(await list(state, children, place)), ...(await firstPage(state, children, place)) };
        });
      return { key, title: `A ${key} store`, contender: 'offshoot', run };
    }),
  columns: {
    listMs: 'ms for `list`',
    pageMs: "ms for the dashboard's first page",
  },
  targets(median) {
    const ratio = (field) => median('large', field) / median('small', field);
    return [
      atMost('`list`, with a hundred times the children', ratio('listMs'), 2, '×'),
      atMost("The dashboard's first page, likewise", ratio('pageMs'), 2, '×'),
    ];
  },
};
