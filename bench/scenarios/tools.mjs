import { atMost, caseOf, reported } from './common.mjs';

const CALLS_A_CHILD = 2;

export const command = {
  title: 'A confined `true`, in a repository of 10 files and of 20,000',
  children: 40,
  smoke: 1,
  rounds: 1,
  cases: (children, { smoke }) =>
    Object.entries({ small: 10, large: smoke ? 20 : 20_000 }).map(([variant, files]) =>
      caseOf(
        'offshoot',
        { children, concurrency: 1, files, tool: 'bash', config: { sandbox: 'workspace-write' } },
        { variant },
      ),
    ),
  columns: { warmCpuPerChild: 'CPU ms a child, warm' },
  targets(median) {
    const cost = (variant) => median(`offshoot/${variant}`, 'warmCpuPerChild') / CALLS_A_CHILD;
    return [
      reported('CPU a confined command, with 10 files', cost('small'), ' ms'),
      atMost('The same with 20,000 files, against that', cost('large') / cost('small'), 2, '×'),
    ];
  },
};

const FILE_TOOLS = ['read_file', 'glob', 'grep'];

export const search = {
  title: 'File tools, in a repository of 50,000 files',
  children: 10,
  smoke: 1,
  rounds: 1,
  cases(children, { smoke }) {
    const spec = { children, concurrency: 1, files: smoke ? 200 : 50_000 };
    return [
      ...FILE_TOOLS.map((tool) => caseOf('offshoot', { ...spec, tool }, { variant: tool })),
      caseOf('ripgrep', { ...spec, tool: 'grep' }),
    ];
  },
  columns: { warmPerSecond: 'children a second, warm' },
  targets(median) {
    const ms = (key) => 1000 / median(key, 'warmPerSecond') / CALLS_A_CHILD;
    return [
      ...FILE_TOOLS.map((tool) => reported(`A step that calls \`${tool}\``, ms(`offshoot/${tool}`), ' ms')),
      atMost("`grep`'s time, against ripgrep's", ms('offshoot/grep') / ms('ripgrep'), 2, '×'),
    ];
  },
};
