import { atMost, COST, caseOf } from './common.mjs';

export const workflow = {
  title: 'A workflow script, beside a plain fan-out',
  children: 10_000,
  smoke: 12,
  rounds: 3,
  cases(children) {
    const spec = { children, concurrency: 32 };
    return [
      caseOf('offshoot', spec),
      caseOf('offshoot-workflow', spec),
      caseOf('offshoot-workflow', { ...spec, replays: true }, { variant: 'replayed' }),
    ];
  },
  columns: { ...COST, resumeMs: 'ms to resume', reuseMs: 'ms to run its name again' },
  targets(median) {
    const ratio = median('offshoot-workflow', 'cpuPerChild') / median('offshoot', 'cpuPerChild');
    const seconds = (field) => median('offshoot-workflow/replayed', field) / 1000;
    return [
      atMost("CPU an agent, against a plain fan-out's", ratio, 1.25, '×'),
      atMost('Replaying every agent, on a resume', seconds('resumeMs'), 10, ' s'),
      atMost('Reusing every agent, in a named run', seconds('reuseMs'), 10, ' s'),
    ];
  },
};
