import { atLeast, atMost, below, caseOf, reported, STREAMING, WHOLE } from './common.mjs';

const COST = { cpuPerChild: 'CPU ms a child', perSecond: 'children a second', peakMb: 'peak MB' };

export const cpu = {
  title: 'CPU and throughput, with a model that answers at once',
  children: 5000,
  smoke: 12,
  cases: (children) => [
    ...['offshoot', 'floor', ...WHOLE, 'agents-sdk', 'ai-sdk'].map((name) =>
      caseOf(name, { children, concurrency: 32 }),
    ),
    ...['dsh', 'offshoot-fresh'].map((name) => caseOf(name, { children: Math.ceil(children / 25), concurrency: 32 })),
  ],
  columns: { ...COST, warmCpuPerChild: 'CPU ms a child, warm', modelCpuPerChild: "the mock's CPU ms a child" },
  targets(median) {
    const ours = (field) => median('offshoot', field);
    const cheapest = (peers) => Math.min(...peers.map((peer) => median(peer, 'cpuPerChild')));
    const fastest = (peers) => Math.max(...peers.map((peer) => median(peer, 'perSecond')));
    return [
      atMost(
        "CPU a child, start-up included, against the cheapest streaming peer's",
        ours('cpuPerChild') / cheapest(STREAMING),
        0.25,
        '×',
      ),
      below("The same, against the cheapest peer's with streaming off", ours('cpuPerChild') / cheapest(WHOLE), 1, '×'),
      atMost(
        "The same, start-up excluded, against the floor's",
        ours('warmCpuPerChild') / median('floor', 'warmCpuPerChild'),
        3,
        '×',
      ),
      atLeast(
        "Children a second, against the fastest streaming peer's",
        ours('perSecond') / fastest(STREAMING),
        2,
        '×',
      ),
      reported("The same, against the fastest peer's with streaming off", ours('perSecond') / fastest(WHOLE), '×'),
      reported('CPU a child with `threads: fresh`', median('offshoot-fresh', 'cpuPerChild'), ' ms'),
    ];
  },
};

const SLOW = { concurrency: 128, delayMs: 500 };
const IDEAL = SLOW.concurrency / ((3 * SLOW.delayMs) / 1000);

export const slow = {
  title: '500 ms a model call, 128 at a time',
  // Enough waves that every thread has started before the warm part begins.
  children: 2560,
  smoke: 4,
  cases: (children) => ['offshoot', 'floor'].map((name) => caseOf(name, { children, ...SLOW })),
  columns: { warmPerSecond: 'children a second, warm', ...COST },
  targets: (median) => [
    atLeast(
      'Share of the ideal rate under a slow model, once warm',
      (100 * median('offshoot', 'warmPerSecond')) / IDEAL,
      90,
      '%',
    ),
  ],
};

export const start = {
  title: "From the command's start to its first model request",
  children: 1,
  smoke: 1,
  rounds: 9,
  cases: (children) =>
    ['offshoot-cli', 'offshoot', 'floor', ...STREAMING].map((name) => caseOf(name, { children, concurrency: 1 })),
  columns: { firstRequestMs: 'ms to the first request', wallMs: 'ms to the exit' },
  targets(median) {
    const fastest = Math.min(...STREAMING.map((peer) => median(peer, 'firstRequestMs')));
    return [
      atMost(
        "Time to the first request, against the fastest peer's script",
        median('offshoot-cli', 'firstRequestMs') / fastest,
        1,
        '×',
      ),
    ];
  },
};

export const external = {
  title: 'An external agent, one child at a time',
  children: 10,
  smoke: 1,
  // The difference is smaller than a shared machine's drift, so it takes many short rounds to see.
  rounds: 21,
  cases: (children) => ['claude-offshoot', 'claude-direct'].map((name) => caseOf(name, { children, concurrency: 1 })),
  columns: {
    workMs: 'ms for all children',
    wallMs: "the same, with the script's start-up",
    cpuPerChild: COST.cpuPerChild,
  },
  targets: (median) => [
    atMost(
      'Time added to a Claude Code child',
      100 * (median('claude-offshoot', 'workMs') / median('claude-direct', 'workMs') - 1),
      5,
      '%',
    ),
  ],
};
