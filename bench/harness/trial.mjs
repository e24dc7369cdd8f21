// One contender, once, in a folder and a home of its own.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { CONTENDERS } from '../contenders/index.mjs';
import { FILE_TEXT } from '../workload.mjs';
import { measure } from './processes.mjs';
import { fillRepository } from './repository.mjs';

/** Gives `work` a `place`: the folder and environment to start processes with. */
export async function inNewPlace(work) {
  const root = mkdtempSync(join(homedir(), 't'));
  const [cwd, HOME] = [join(root, 'work'), join(root, 'home')];
  for (const folder of [cwd, HOME]) mkdirSync(folder);
  for (const name of ['f0.txt', 'f1.txt']) writeFileSync(join(cwd, name), `${FILE_TEXT}\n`);
  try {
    return await work({ cwd, env: { HOME, PATH: '/usr/bin:/bin' } });
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** The steady part of a run, as counts of answers: whole waves, from a fifth of the way to nine tenths. */
function steadyPart({ children, concurrency }) {
  const waves = children / concurrency;
  const [from, to] = [Math.ceil(waves * 0.2), Math.floor(waves * 0.9)];
  return from < to ? [from * concurrency, to * concurrency] : [];
}

function expectedRequests({ children, steps = 3, widths = [], historyBytes }) {
  let parents = 0;
  for (const width of widths.toReversed()) parents = 1 + width * parents;
  return children * steps + parents * 2 + (historyBytes ? 1 : 0);
}

/**
 * `spec` is the workload: `children`, `concurrency`, and whatever else the contender or the model should know.
 * With `whileHeld`, the model keeps back every answer until all children wait for theirs and that function has ended.
 */
export function trial({ model, under = [], profile }, name, spec, whileHeld) {
  return inNewPlace(async (place) => {
    if (spec.files) fillRepository(place, spec.files);
    const {
      words,
      env,
      plan,
      read = JSON.parse,
    } = CONTENDERS[name].prepare({ ...spec, url: model.url, profile }, place);
    const workload = { ...spec, ...plan };
    const marks = steadyPart(spec);
    await model.ask('plan', { plan: { ...workload, marks, cwd: place.cwd, hold: whileHeld && spec.children } });
    const held =
      whileHeld &&
      once(model.events, 'held')
        .then(whileHeld)
        .finally(() => model.ask('release'));

    const run = measure([...under, ...words], { cwd: place.cwd, env: { ...place.env, ...env } });
    const steady = [];
    model.events.on('mark', (mark) => steady.push({ ...mark, ...run.sample() }));
    const [total, extra] = await Promise.all([run.finished, held]).finally(() => run.stop('SIGKILL'));
    const tally = await model.ask('tally');
    model.events.removeAllListeners('mark');

    const { children, repeats = 0 } = spec;
    const { checked, ...reported } = read(total.stdout);
    const expected = {
      checked: workload.widths ? 1 : children,
      answers: children,
      requests: expectedRequests(workload) + repeats,
    };
    if (tally.fault) throw new Error(`${name}: ${tally.fault}`);
    for (const [what, count] of Object.entries(expected)) {
      const actual = { ...tally, checked }[what];
      if (actual !== count) throw new Error(`${name}: expected ${count} ${what}, and there were ${actual}.`);
    }
    const [from, to] = steady;
    return {
      children,
      wallMs: total.wallMs,
      cpuMs: total.cpuMs,
      cpuPerChild: total.cpuMs / children,
      perSecond: (children / total.wallMs) * 1000,
      peakMb: total.peakMb,
      firstRequestMs: tally.firstRequestAt - run.startedAt,
      modelCpuPerChild: tally.cpuMs / children,
      ...(to && {
        warmCpuPerChild: (to.cpuMs - from.cpuMs) / (to.answers - from.answers),
        warmPerSecond: ((to.answers - from.answers) / (to.at - from.at)) * 1000,
      }),
      ...reported,
      ...extra,
    };
  });
}
