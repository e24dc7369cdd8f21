import { atMost, caseOf, reported } from './common.mjs';

const MB = 1024 * 1024;

export const scale = {
  title: 'A file of tasks, and one ten times as long',
  children: 100_000,
  smoke: 20,
  rounds: 2,
  cases: (long) =>
    Object.entries({ short: Math.ceil(long / 10), long }).map(([variant, children]) =>
      caseOf('offshoot-cli', { children, concurrency: 32 }, { variant }),
    ),
  columns: { perSecond: 'children a second', cpuPerChild: 'CPU ms a child', peakMb: 'peak MB' },
  targets(median) {
    const ratio = (field) => median('offshoot-cli/long', field) / median('offshoot-cli/short', field);
    return [
      atMost('Time a child, with ten times the tasks', 1 / ratio('perSecond'), 1.2, '×'),
      atMost('Peak memory, with ten times the tasks', ratio('peakMb'), 1.5, '×'),
    ];
  },
};

export const steps = {
  title: 'Children of 20 steps and of 200',
  children: 40,
  smoke: 1,
  cases: (longChildren) =>
    ['offshoot', 'floor'].flatMap((name) =>
      [20, 200].map((steps) => {
        const spec = {
          children: (longChildren * 200) / steps,
          concurrency: 4,
          steps,
          config: { budget: { maxSteps: steps } },
        };
        return caseOf(name, spec, { variant: `${steps} steps` });
      }),
    ),
  columns: { warmCpuPerChild: 'CPU ms a child, warm' },
  targets(median) {
    const perStep = (name, steps) => median(`${name}/${steps} steps`, 'warmCpuPerChild') / steps;
    const beyondFloor = (steps) => perStep('offshoot', steps) - perStep('floor', steps);
    return [
      atMost("CPU a step beyond the floor's, at 200 steps against 20", beyondFloor(200) / beyondFloor(20), 1.2, '×'),
    ];
  },
};

const besideDsh = (what, specOf, moreTargets = () => []) => ({
  cases: (children) => [caseOf('offshoot', specOf(children)), caseOf('dsh', specOf(children), { maxRounds: 1 })],
  columns: { wallMs: 'ms in all', cpuMs: 'CPU ms in all', peakMb: 'peak MB' },
  targets: (median) => [
    reported(`CPU for ${what}, against dsh's`, median('offshoot', 'cpuMs') / median('dsh', 'cpuMs'), '×'),
    ...moreTargets(median),
  ],
});

export const nested = {
  title: 'A tree of three levels under one root',
  children: 1000,
  smoke: 8,
  ...besideDsh('a tree three deep', (leaves) => {
    const width = Math.round(Math.cbrt(leaves));
    const config = { delegate: true, maxDepth: 4, runBudget: { children: 3 * width ** 3 } };
    return { children: width ** 3, widths: [width, width, width], concurrency: 32, config };
  }),
};

export const forks = {
  title: 'Forks of a 1 MB history',
  children: 100,
  smoke: 2,
  ...besideDsh(
    'forks of a 1 MB history',
    (children) => ({
      children,
      widths: [children],
      historyBytes: MB,
      concurrency: 32,
      config: { delegate: true },
    }),
    (median) => [atMost('Peak memory', median('offshoot', 'peakMb'), 400, ' MB')],
  ),
};
