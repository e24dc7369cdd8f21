import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { CONTENDERS } from './contenders/index.mjs';
import { SCENARIOS } from './scenarios/index.mjs';

function count(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Expected a whole number from 1.');
}

const command = new Command('npm run bench --')
  .description('Measures Offshoot beside its peers. docs/performance.md has the method.')
  .addArgument(new Argument('[scenarios...]', 'by default, all').choices(Object.keys(SCENARIOS)))
  .option('--only <contenders>', `some of: ${Object.keys(CONTENDERS).join(', ')}`, (text) => text.split(','))
  .option('--variant <name>', 'only the cases of one variant, such as "16 at once"')
  .option('--children <n>', "in place of each scenario's own size", count)
  .option('--rounds <n>', "in place of each scenario's own number", count)
  .option('--smoke', 'tiny sizes, once: it checks answers, and reports no figures')
  .option('--profile <dir>', "write a .cpuprofile for each process and thread of Offshoot's", (dir) => resolve(dir))
  .option('--under <command>', 'start each contender under this, such as "perf stat -o /tmp/stat"', (text) =>
    text.split(' '),
  )
  .parse();

export const options = command.opts();

/** The chosen scenarios, each with the cases to run. */
export const chosen = (command.args.length > 0 ? command.args : Object.keys(SCENARIOS))
  .map((name) => {
    const scenario = SCENARIOS[name];
    const children = options.children ?? (options.smoke ? scenario.smoke : scenario.children);
    const cases = scenario
      .cases(children, options)
      .filter(({ key }) => !options.variant || key.endsWith(`/${options.variant}`))
      // A smoke run checks today's code, and a clone need not have the earlier commits.
      .filter(({ contender }) => options.only?.includes(contender) ?? !(options.smoke && CONTENDERS[contender].commit));
    return { name, scenario, cases };
  })
  .filter(({ cases }) => cases.length > 0);

const absent = options.only?.find(
  (name) => !chosen.some(({ cases }) => cases.some(({ contender }) => contender === name)),
);
if (absent !== undefined) command.error(`No chosen scenario has the contender "${absent}". See --help.`);
if (chosen.length === 0) command.error('No chosen scenario has such a case. See --help.');
