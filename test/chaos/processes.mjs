import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export function read(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

/** Every process of a run has its home folder, and no other process does. Gives those that outlive `ms`, if their command line `counts`. */
export async function processesLeft(home, ms, counts = () => true) {
  const find = () =>
    readdirSync('/proc').filter(
      (pid) =>
        /^\d+$/.test(pid) &&
        read(`/proc/${pid}/environ`).split('\0').includes(`HOME=${home}`) &&
        counts(read(`/proc/${pid}/cmdline`)),
    );
  for (const until = Date.now() + ms; find().length > 0 && Date.now() < until; ) await sleep(25);
  return find().map((pid) => `${pid} ${read(`/proc/${pid}/cmdline`)}`);
}
