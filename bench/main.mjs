// Installs what the chosen contenders need, and starts the runner cut off from the network and the user's files.
import { join } from 'node:path';
import { runIsolated } from '../scripts/isolated.mjs';
import { CONTENDERS } from './contenders/index.mjs';
import { chosen } from './options.mjs';
import { prepare } from './prepare.mjs';

if (process.platform !== 'linux') {
  console.error('This benchmark reads /proc, so it needs Linux. "offshoot bench" runs anywhere.');
  process.exit(2);
}
prepare(chosen.flatMap(({ cases }) => cases.map(({ contender }) => CONTENDERS[contender])));

// For root, bubblewrap covers parts of /proc, and no command could then be confined inside it.
const wholeProc = process.getuid() === 0 ? ['unshare', '--mount-proc'] : [];

runIsolated([...wholeProc, process.execPath, join(import.meta.dirname, 'runner.mjs'), ...process.argv.slice(2)], {
  cwd: process.cwd(),
  // /tmp is often in memory, where the store's syncs would cost nothing.
  parent: '/var/tmp',
  // No process outlives the run, and sampling has few to look through.
  fence: ['--unshare-pid', '--proc', '/proc'],
});
