import { now } from '../harness/clock.mjs';
import { inNewPlace } from '../harness/trial.mjs';
import { atMost, reported } from './common.mjs';
import { seed, withDashboard } from './store.mjs';

/** In this order, each with what its answer must hold. */
const requestsFor = (rows) => ({
  openMs: ['table', `"total":${rows},`],
  sortMs: ['table?sort=summary', `"matched":${rows},`],
  scrollMs: [`table?sort=summary&from=${rows - 100}`, `"from":${rows - 100},`],
  filterMs: ['table?wrong=true', `"matched":${Math.ceil(rows / 10)},`],
  searchMs: [`table?search=${rows - 1}.+lamp`, `Ticket ${rows - 1}.`],
  countMs: ['values?column=category', '"distinct":5,'],
  downloadMs: ['download', `Ticket ${rows - 1}.`],
});

async function timeRequests(get, rows) {
  const { runs } = await (await get('/api/runs')).json();
  const figures = {};
  for (const [name, [path, wanted]] of Object.entries(requestsFor(rows))) {
    const started = now();
    const body = await (await get(`/api/runs/${runs[0].id}/${path}`)).text();
    figures[name] = now() - started;
    if (!body.includes(wanted)) throw new Error(`The answer to ${path} lacks ${wanted}`);
  }
  return figures;
}

export const table = {
  title: "The dashboard's table of a large data job",
  children: 100_000,
  smoke: 200,
  cases(children) {
    let state;
    const run = () =>
      inNewPlace(async (place) => {
        state ??= await seed(children, place, 'offshoot-seed-table');
        return { children, ...(await withDashboard(state, place, (get) => timeRequests(get, children))) };
      });
    return [{ key: 'table', title: 'The table', contender: 'offshoot', run }];
  },
  columns: {
    openMs: 'ms to open',
    sortMs: 'ms to sort',
    scrollMs: 'ms to scroll',
    filterMs: 'ms to filter',
    searchMs: 'ms to search',
    countMs: 'ms to count',
    downloadMs: 'ms to download CSV',
  },
  targets(median) {
    const slowest = Math.max(
      ...['sortMs', 'scrollMs', 'filterMs', 'searchMs', 'countMs'].map((field) => median('table', field)),
    );
    return [
      reported("Opening the dashboard's table", median('table', 'openMs'), 'ms'),
      atMost('The slowest of sorting, scrolling, filtering, searching and counting', slowest, 500, 'ms'),
    ];
  },
};
