import { atLeast, atMost, COST, caseOf, eachWay, onceIfSlow, PEERS, reported, WAYS, WHOLE } from './common.mjs';

/** A model that takes a second and trickles its reply, a prompt of some length, and a tool that does I/O. */
const WORK = { callMs: 1000, promptBytes: 2048, tool: 'fetch' };
const CALLS = 3;

const workOf = (smoke) => (smoke ? { ...WORK, callMs: 50 } : WORK);
const best = (pick, median, field, suffix = '') => pick(...PEERS.map((peer) => median(peer + suffix, field)));

export const real = {
  title: 'Real work, 1,000 at once',
  children: 3000,
  smoke: 6,
  rounds: 5,
  cases: (children, { smoke }) =>
    [...Object.keys(WAYS), 'offshoot-22', 'floor', ...PEERS].map((name) =>
      caseOf(name, { ...workOf(smoke), children, concurrency: Math.ceil(children / 3) }, onceIfSlow(name)),
    ),
  columns: COST,
  targets: (median) =>
    eachWay((name, way) => {
      const against = (pick, field) => median(name, field) / best(pick, median, field);
      return [
        atMost(`CPU a child ${way}, against the best peer's`, against(Math.min, 'cpuPerChild'), 1, '×'),
        atMost("The same, against the floor's", median(name, 'cpuPerChild') / median('floor', 'cpuPerChild'), 1.5, '×'),
        atMost(`Peak memory ${way}, against the best peer's`, against(Math.min, 'peakMb'), 1, '×'),
        atLeast(`Children a second ${way}, against the best peer's`, against(Math.max, 'perSecond'), 1, '×'),
      ];
    }),
};

const WIDTHS = [16, 200];

export const widths = {
  title: 'Real work, 16 and 200 at once',
  children: 2000,
  smoke: 4,
  // At 16 at once, a round takes each contender over six minutes.
  rounds: 5,
  cases: (children, { smoke }) =>
    WIDTHS.flatMap((concurrency) =>
      [...Object.keys(WAYS), ...PEERS].map((name) =>
        caseOf(
          name,
          { ...workOf(smoke), children, concurrency },
          { variant: `${concurrency} at once`, ...onceIfSlow(name) },
        ),
      ),
    ),
  columns: COST,
  targets: (median) =>
    WIDTHS.flatMap((width) =>
      eachWay((name, way) => {
        const suffix = `/${width} at once`;
        const ratio = median(name + suffix, 'cpuPerChild') / best(Math.min, median, 'cpuPerChild', suffix);
        return atMost(`CPU a child at ${width} at once ${way}, against the best peer's`, ratio, 1, '×');
      }),
    ),
};

export const schema = {
  title: 'Rows of one call each, with an output schema',
  children: 20_000,
  smoke: 6,
  rounds: 5,
  cases: (children) =>
    [...Object.keys(WAYS), ...WHOLE].map((name) =>
      caseOf(
        name,
        { isRows: true, steps: 1, delayMs: 100, promptBytes: 512, children, concurrency: 200 },
        onceIfSlow(name),
      ),
    ),
  columns: COST,
  targets: (median) =>
    eachWay((name, way) => {
      const cheapest = Math.min(...WHOLE.map((peer) => median(peer, 'cpuPerChild')));
      return atMost(`CPU a row ${way}, against the best peer's`, median(name, 'cpuPerChild') / cheapest, 1, '×');
    }),
};

export const slow = {
  title: 'Real work, 1,000 at once, with a tool that takes a second',
  children: 3000,
  smoke: 3,
  rounds: 1,
  cases: (children, { smoke }) =>
    [...Object.keys(WAYS), 'xsai'].map((name) =>
      caseOf(name, { ...workOf(smoke), tool: 'slow', children, concurrency: Math.ceil(children / 3) }),
    ),
  columns: COST,
  targets: (median) =>
    eachWay((name, way) => [
      reported(`Peak memory ${way}`, median(name, 'peakMb'), ' MB'),
      reported("Children a second, against xsai's", median(name, 'perSecond') / median('xsai', 'perSecond'), '×'),
    ]),
};

const CROWD = {
  callMs: 10_000,
  waves: 3,
};

export const crowd = {
  title: 'Real work, 10,000 at once, ten seconds a call',
  children: 10_000 * CROWD.waves,
  smoke: 6,
  rounds: 1,
  cases: (children, { smoke }) =>
    Object.keys(WAYS).map((name) =>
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
    return eachWay((name, way) => [
      atMost(`Peak memory, ${way}`, median(name, 'peakMb'), 1500, ' MB'),
      atLeast(`Share of the ideal rate, ${way}`, (100 * idealMs) / median(name, 'wallMs'), 90, '%'),
    ]);
  },
};
