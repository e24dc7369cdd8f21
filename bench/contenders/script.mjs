// What the contenders' scripts share.
import { check, promptOf } from '../workload.mjs';

export const spec = JSON.parse(process.argv[2]);

/** The last word of a script, for the runner. */
export const finish = (facts) => console.log(JSON.stringify(facts));

/** Runs every child, `concurrency` at a time, and checks each answer. */
export async function runAll(answer) {
  const started = performance.now();
  let next = 0;
  let checked = 0;
  async function lane() {
    while (next < spec.children) {
      const id = next++;
      check(id, await answer(promptOf(spec.isRows ? 'row' : 'child', id, spec.promptBytes)));
      checked++;
    }
  }
  await Promise.all(Array.from({ length: spec.concurrency }, lane));
  finish({ checked, workMs: performance.now() - started });
}
