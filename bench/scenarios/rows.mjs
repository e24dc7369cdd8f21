// A data job from a workbook to a workbook, with a score and a reduce, and the commands that follow it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import writeWorkbook from 'write-excel-file/node';
import { OFFSHOOT } from '../contenders/index.mjs';
import { measure } from '../harness/processes.mjs';
import { inNewPlace } from '../harness/trial.mjs';
import { reported } from './common.mjs';

const DAY_MS = 86_400_000;
const TICKET = 'The parcel came late and the box was open, so I would like to know what can be done about it.';

const STEPS = {
  dry: '`--dry-run`',
  run: 'The run, with `--reduce` and `--output` to `.xlsx`',
  rerun: 'The same again, all reused',
  csv: '`results --output` to `.csv`',
  changed: '`results --changed`',
};

/** It gets each tenth row wrong. A reader counts the answers that it is shown, or adds up the counts in its notes. */
function answerTo(prompt) {
  const row = /^Row (\d+) /.exec(prompt)?.[1];
  if (row) return row % 10 === 0 ? 'other' : 'delivery';
  const counts = [...prompt.matchAll(/<notes .*\n(\d+)/g)].map(([, count]) => Number(count));
  return String(counts.reduce((sum, count) => sum + count, prompt.split('<answer ').length - 1));
}

async function startModel() {
  const server = createServer(async (request, response) => {
    const { messages } = await json(request);
    const choices = [{ index: 0, delta: { content: answerTo(messages.at(-1).content) }, finish_reason: 'stop' }];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

async function job(children, place, url) {
  const rows = Array.from({ length: children }, (_, n) => [
    n,
    new Date((n % 999) * DAY_MS),
    `${n}: ${TICKET}`,
    'delivery',
  ]);
  await writeWorkbook([['id', 'date', 'text', 'category'], ...rows], { dateFormat: 'dd.mm.yyyy' }).toFile(
    join(place.cwd, 'in.xlsx'),
  );
  const run = [
    ...['run', 'in.xlsx', '--prompt', 'Row {{id}} of {{date}}: {{text}}', '--no-tools', '--name', 'rows', '-j', '200'],
    ...['--model', 'mock', '--base-url', url, '--expect', '{{category}}', '--reduce', 'Count them'],
  ];
  const saved = [...run, '--join', '--output', 'out.xlsx'];
  const commands = {
    dry: [[...run, '--dry-run'], new RegExp(`and ${children - 1} more`)],
    run: [saved, new RegExp(`^${children}\n$`)],
    rerun: [saved, new RegExp(`^${children}\n$`)],
    csv: [['results', 'rows', '--join', '--output', 'out.csv'], new RegExp(`^${children}\n$`)],
    changed: [['results', 'rows', '--changed'], /^$/],
  };
  const figures = { children };
  for (const [step, [words, expected]] of Object.entries(commands)) {
    const { stdout, wallMs, cpuMs, peakMb } = await measure([...OFFSHOOT, ...words], place).finished;
    if (!expected.test(stdout)) throw new Error(`${step} printed: ${stdout.slice(0, 500)}`);
    Object.assign(figures, { [`${step}Seconds`]: wallMs / 1000, [`${step}Cpu`]: cpuMs / 1000, [`${step}Mb`]: peakMb });
  }
  return figures;
}

async function run(children) {
  const model = await startModel();
  const url = `http://127.0.0.1:${model.address().port}/v1`;
  return inNewPlace((place) => job(children, place, url)).finally(() => model.close());
}

export const rows = {
  title: 'A workbook of rows, scored, reduced and written again',
  children: 100_000,
  smoke: 50,
  rounds: 1,
  cases: (children) => [{ key: 'offshoot', title: 'Offshoot', contender: 'offshoot', run: () => run(children) }],
  columns: { runSeconds: 'seconds for the run', runMb: 'peak MB' },
  targets: (median) =>
    Object.entries(STEPS).flatMap(([step, title]) => [
      reported(title, median('offshoot', `${step}Seconds`), ' s'),
      reported('Its CPU time', median('offshoot', `${step}Cpu`), ' s'),
      reported('Its peak memory', median('offshoot', `${step}Mb`), ' MB'),
    ]),
};
