// Plays generated histories of tasks, merges and a user's actions on real git, and checks nine invariants from outside.
import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { history, Lane, plain } from './history.mjs';

const SHRINK_MS = 5 * 60_000;

const { values } = parseArgs({
  options: {
    /** Each history has a seed of its own, counted up from this one. */
    seed: { type: 'string', default: '1' },
    histories: { type: 'string', default: '2000' },
    lanes: { type: 'string', default: '3' },
    /** A built checkout of Offshoot. */
    build: { type: 'string', default: fileURLToPath(new URL('../..', import.meta.url)) },
    /** Leaves out what the first release lacks: reduces, approvals, corrections, `after` and `revise`. */
    plain: { type: 'boolean' },
    shrink: { type: 'boolean' },
    /** Ends at the first fault, and keeps the repository and the store. */
    keep: { type: 'boolean' },
  },
});
const [first, histories, lanes] = [values.seed, values.histories, values.lanes].map(Number);
const library = resolve(values.build, 'dist/src/index.js');
// Most of a history's time would otherwise go on waiting for the disk.
const folder = realpathSync(mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'offshoot-histories-')));

const counts = new Map();
const count = (what) => counts.set(what, (counts.get(what) ?? 0) + 1);
/** By kind, the seeds of the histories that have it. */
const faults = new Map();
let [begun, failed] = [0, 0];

function report(seed, error, { actions = [], ...settings } = {}) {
  const kind = error.kind ?? error.message;
  if (!faults.has(kind)) {
    const steps = [settings, ...actions].map((step) => `\n    ${JSON.stringify(step)}`);
    console.log(`Seed ${seed}: ${error.kind ? error.message : error.stack}${steps.join('')}`);
  }
  faults.set(kind, [...(faults.get(kind) ?? []), seed]);
  failed++;
}

async function playSome(number) {
  const lane = await Lane.open(join(folder, String(number)), { library, approves: !values.plain, count });
  lane.keepsFaults = values.keep;
  while (begun < histories && !(values.keep && failed > 0)) {
    const seed = first + begun++;
    const shrinking = values.shrink ? { interruptAfterTimeLimit: SHRINK_MS } : { endOnFailure: true };
    const property = fc.asyncProperty(values.plain ? history.map(plain) : history, (each) => lane.play(each));
    const details = await fc.check(property, { seed, numRuns: 1, unbiased: true, ...shrinking });
    if (details.failed)
      report(seed, details.errorInstance ?? new Error('It never ended.'), details.counterexample?.[0]);
  }
  await lane.close().catch((error) => report('of the last history', error));
}

const started = Date.now();
await Promise.all(Array.from({ length: Math.min(lanes, histories) }, (_, number) => playSome(number)));

for (const [what, times] of [...counts].sort()) console.log(String(times).padStart(6), what);
for (const [kind, seeds] of [...faults].sort())
  console.log(String(seeds.length).padStart(6), kind, `Seeds: ${seeds.slice(0, 8).join(' ')}`);
console.log(`It took ${Math.round((Date.now() - started) / 1000)} s.`);
if (failed > 0) console.log('To replay one: npm run histories -- --histories 1 --seed SEED, with --shrink or --keep');
if (failed > 0 && values.keep) console.log(`Its files are in ${folder}`);
else rmSync(folder, { recursive: true });
console.log(`histories: ${Math.max(0, begun - failed)} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
