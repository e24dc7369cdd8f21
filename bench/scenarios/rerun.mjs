// A named run whose rows are all unchanged. The first run is made once, and only the reruns are measured.
import { CONTENDERS } from '../contenders/index.mjs';
import { measure } from '../harness/processes.mjs';
import { inNewPlace } from '../harness/trial.mjs';
import { median as medianOf } from '../report/median.mjs';
import { atMost, caseOf } from './common.mjs';

const RERUNS = 5;

function run({ model, smoke }, contender, children) {
  return inNewPlace(async (place) => {
    const spec = { isRows: true, steps: 1, promptBytes: 512, children, concurrency: 200, url: model.url };
    const { words, read } = CONTENDERS[contender].prepare(spec, place);
    await model.ask('plan', { plan: { ...spec, marks: [] } });
    const samples = [];
    for (let count = 0; count <= (smoke ? 1 : RERUNS); count++) {
      const sample = await measure([...words, '--name', 'rows'], place).finished;
      if (read(sample.stdout).checked !== children) throw new Error(`${contender}: some rows have no answer.`);
      if (count > 0) samples.push({ ...sample, stdout: undefined });
    }
    const { requests } = await model.ask('tally');
    if (requests !== children) throw new Error(`${contender}: ${requests - children} rows were not reused.`);
    const [cpuMs, wallMs, peakMb] = ['cpuMs', 'wallMs', 'peakMb'].map((field) => medianOf(samples, field));
    return { children, cpuMs, wallMs, peakMb };
  });
}

export const rerun = {
  title: 'A named run again, with no row changed',
  children: 100_000,
  smoke: 20,
  rounds: 1,
  cases: (children) =>
    ['offshoot-cli', 'offshoot-5bc993d'].map((name) =>
      caseOf(name, {}, { run: (bench) => run(bench, name, children) }),
    ),
  columns: { cpuMs: 'CPU ms', wallMs: 'ms', peakMb: 'peak MB' },
  targets: (median) => [
    atMost("CPU, against 5bc993d's", median('offshoot-cli', 'cpuMs') / median('offshoot-5bc993d', 'cpuMs'), 0.333, '×'),
  ],
};
