import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join, relative } from 'node:path';
import { ROOT } from './contenders/index.mjs';
import { startModel } from './model/client.mjs';
import { chosen, options } from './options.mjs';
import { casesTable, targetsTable } from './report/tables.mjs';

const date = new Date().toISOString();
const results = {
  date,
  commit: spawnSync('git', ['describe', '--always', '--dirty'], { cwd: ROOT, encoding: 'utf8' }).stdout?.trim(),
  machine: `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Linux, Node ${process.versions.node}`,
  scenarios: {},
};
const folder = join(import.meta.dirname, 'results');
const file = join(folder, `${date.replaceAll(':', '-')}.json`);
// A profiler's cost would be counted as the contender's.
const isKept = !(options.smoke || options.profile || options.under);

async function runScenario(bench, { name, scenario, cases }) {
  const samples = {};
  const rounds = options.rounds ?? (options.smoke ? 1 : (scenario.rounds ?? 3));
  for (let round = 0; round < rounds; round++) {
    // Each round starts one place further on, so that no contender always follows the same one.
    const shift = round % cases.length;
    for (const { key, run, maxRounds = rounds } of [...cases.slice(shift), ...cases.slice(0, shift)]) {
      if (round >= maxRounds && !options.rounds) continue;
      console.error(`${name}, round ${round + 1} of ${rounds}: ${key}`);
      samples[key] = [...(samples[key] ?? []), await run(bench)];
    }
  }
  return samples;
}

if (options.profile) mkdirSync(options.profile, { recursive: true });
for (const choice of chosen) {
  const { name, scenario } = choice;
  const model = await startModel();
  try {
    results.scenarios[name] = await runScenario({ ...options, model }, choice);
  } catch (error) {
    console.error(`${name} failed: ${error.stack}`);
    process.exitCode = 1;
    continue;
  } finally {
    await model.close();
  }
  if (!options.smoke) console.log(`\n${scenario.title}\n\n${casesTable(name, results.scenarios[name])}\n`);
  if (!isKept) continue;
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, JSON.stringify(results, null, 2));
}

if (!options.smoke) console.log(targetsTable(results.scenarios));
if (process.exitCode) console.error('\nSome scenarios failed; see above.');
else console.error(isKept ? `\nWritten to ${relative('.', file)}` : '\nEvery answer was right.');
