// Installs what the chosen contenders need, and starts the runner cut off from the network and the user's files.
import { join } from 'node:path';
import { install, runIsolated } from '../scripts/isolated.mjs';
import { CONTENDERS, ROOT } from './contenders/index.mjs';
import { chosen } from './options.mjs';

if (process.platform !== 'linux') {
  console.error('This benchmark reads /proc, so it needs Linux. "offshoot bench" runs anywhere.');
  process.exit(2);
}
install(import.meta.dirname);
if (chosen.some(({ cases }) => cases.some(({ contender }) => CONTENDERS[contender].needsAgents))) {
  install(join(ROOT, 'test/agents'));
}

// For root, bubblewrap covers parts of /proc, and no command could then be confined inside it.
const wholeProc = process.getuid() === 0 ? ['unshare', '--mount-proc'] : [];

runIsolated([...wholeProc, process.execPath, join(import.meta.dirname, 'runner.mjs'), ...process.argv.slice(2)], {
  cwd: process.cwd(),
  // /tmp is often in memory, where the store's syncs would cost nothing.
  parent: '/var/tmp',
  // No process outlives the run, and sampling has few to look through.
  fence: ['--unshare-pid', '--proc', '/proc'],
});
