import { atMost, COST, caseOf, eachWay, onceIfSlow, PEERS, reported } from './common.mjs';

export const cpu = {
  title: 'CPU and throughput, with a model that answers at once',
  children: 5000,
  smoke: 12,
  rounds: 5,
  cases: (children) => [
    ...['offshoot', 'offshoot-cli', 'offshoot-47e6219', 'floor', 'xsai', 'xsai-whole', 'ai-sdk-whole'].map((name) =>
      caseOf(name, { children, concurrency: 32 }, onceIfSlow(name)),
    ),
    ...['dsh', 'offshoot-fresh'].map((name) =>
      caseOf(name, { children: Math.ceil(children / 25), concurrency: 32 }, onceIfSlow(name)),
    ),
  ],
  columns: { ...COST, warmCpuPerChild: 'CPU ms a child, warm', modelCpuPerChild: "the mock's CPU ms a child" },
  targets(median) {
    const against = (name, other) => median(name, 'cpuPerChild') / median(other, 'cpuPerChild');
    return [
      ...eachWay((name, way) =>
        atMost(`CPU a child ${way}, against 47e6219's`, against(name, 'offshoot-47e6219'), 1, '×'),
      ),
      reported("CPU a child, against xsai's", against('offshoot', 'xsai'), '×'),
      reported('The same, when xsai does not stream', against('offshoot', 'xsai-whole'), '×'),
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
    ['offshoot-cli', 'offshoot', 'floor', ...PEERS].map((name) => caseOf(name, { children, concurrency: 1 })),
  columns: { firstRequestMs: 'ms to the first request', wallMs: 'ms to the exit' },
  targets: (median) =>
    eachWay((name, way) => {
      const ratio = median(name, 'firstRequestMs') / median('ai-sdk', 'firstRequestMs');
      return atMost(`Time to the first request ${way}, against the AI SDK's`, ratio, 1.3, '×');
    }),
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
      8,
      '%',
    ),
  ],
};
