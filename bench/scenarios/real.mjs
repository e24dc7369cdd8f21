import { atLeast, atMost, below, COST, caseOf } from './common.mjs';

/** A model that takes a second and trickles its reply, a prompt of some length, and a tool that does I/O. */
const WORK = { callMs: 1000, promptBytes: 2048, tool: 'fetch' };
const CALLS = 3;
const PEERS = ['agents-sdk', 'ai-sdk'];

const workOf = (smoke) => (smoke ? { ...WORK, callMs: 50 } : WORK);
const best = (pick, median, field, suffix = '') => pick(...PEERS.map((peer) => median(peer + suffix, field)));

export const real = {
  title: 'Real work, 1,000 at once',
  children: 3000,
  smoke: 6,
  cases: (children, { smoke }) =>
    ['offshoot', 'offshoot-cli', 'floor', ...PEERS].map((name) =>
      caseOf(name, { ...workOf(smoke), children, concurrency: Math.ceil(children / 3) }),
    ),
  columns: COST,
  targets(median) {
    const against = (pick, field) => median('offshoot', field) / best(pick, median, field);
    return [
      atMost("CPU a child, against the best peer's", against(Math.min, 'cpuPerChild'), 0.5, '×'),
      atMost("Peak memory, against the best peer's", against(Math.min, 'peakMb'), 1, '×'),
      atLeast("Children a second, against the best peer's", against(Math.max, 'perSecond'), 2, '×'),
    ];
  },
};

const WIDTHS = [16, 200];

export const widths = {
  title: 'Real work, 16 and 200 at once',
  children: 2000,
  smoke: 4,
  // At 16 at once, each contender takes over six minutes.
  rounds: 1,
  cases: (children, { smoke }) =>
    WIDTHS.flatMap((concurrency) =>
      ['offshoot', ...PEERS].map((name) =>
        caseOf(name, { ...workOf(smoke), children, concurrency }, { variant: `${concurrency} at once` }),
      ),
    ),
  columns: COST,
  targets: (median) =>
    WIDTHS.map((width) => {
      const suffix = `/${width} at once`;
      const ratio = median(`offshoot${suffix}`, 'cpuPerChild') / best(Math.min, median, 'cpuPerChild', suffix);
      return below(`CPU a child at ${width} at once, against the best peer's`, ratio, 1, '×');
    }),
};

const CROWD = {
  callMs: 10_000,
  waves: 3,
  ways: { 'offshoot-cli': 'from the command line', offshoot: 'from the library' },
};

export const crowd = {
  title: 'Real work, 10,000 at once, ten seconds a call',
  children: 10_000 * CROWD.waves,
  smoke: 6,
  rounds: 1,
  cases: (children, { smoke }) =>
    Object.keys(CROWD.ways).map((name) =>
      caseOf(name, {
        ...WORK,
        callMs: smoke ? 50 : CROWD.callMs,
        children,
        concurrency: Math.ceil(children / CROWD.waves),
      }),
    ),
  columns: COST,
  targets(median) {
    const idealMs = CROWD.waves * CALLS * CROWD.callMs;
    return Object.entries(CROWD.ways).flatMap(([name, way]) => [
      atMost(`Peak memory, ${way}`, median(name, 'peakMb'), 1500, ' MB'),
      atLeast(`Share of the ideal rate, ${way}`, (100 * idealMs) / median(name, 'wallMs'), 90, '%'),
    ]);
  },
};
