import { atMost, below, COST, caseOf, reported, STREAMING, WHOLE } from './common.mjs';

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
    return [
      below(
        "CPU a child, against the cheapest peer's, streaming or not",
        ours('cpuPerChild') / cheapest([...STREAMING, ...WHOLE]),
        1,
        '×',
      ),
      reported('CPU a child with `threads: fresh`', median('offshoot-fresh', 'cpuPerChild'), ' ms'),
    ];
  },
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
