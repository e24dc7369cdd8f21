// Offshoot reads the whole process table after each git command. In a PID namespace that table is short, which makes a
// history a third cheaper, and nothing outlives the test.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const NAMESPACE = ['bwrap', '--unshare-pid', '--die-with-parent', '--dev-bind', '/', '/', '--proc', '/proc'];

const run = ([command, ...args], stdio) => spawnSync(command, args, { stdio }).status;
const wrapper = run([...NAMESPACE, 'true'], 'ignore') === 0 ? NAMESPACE : [];
const play = fileURLToPath(new URL('./play.mjs', import.meta.url));
process.exitCode = run([...wrapper, process.execPath, play, ...process.argv.slice(2)], 'inherit') ?? 1;
