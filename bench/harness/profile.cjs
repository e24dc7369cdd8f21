// Preloaded by --profile into every process and thread of Offshoot's. `--cpu-prof` would not do: hosts get none of the
// supervisor's flags, and are killed before they could write.
const { writeFileSync } = require('node:fs');
const { Session } = require('node:inspector');
const { basename, join } = require('node:path');
const { isMainThread, threadId } = require('node:worker_threads');

const session = new Session();
session.connect();
session.post('Profiler.enable');
session.post('Profiler.start');

function save() {
  const role = isMainThread
    ? basename(process.argv[1]).replace('main.js', 'host').replace('offshoot.mjs', 'supervisor')
    : 'thread';
  session.post('Profiler.stop', (error, result) => {
    if (error) throw error;
    const file = join(process.env.BENCH_PROFILE, `${process.pid}-${role}-${threadId}.cpuprofile`);
    writeFileSync(file, JSON.stringify(result.profile));
  });
}

const channel = new BroadcastChannel('profile');
channel.onmessage = save;
channel.unref();
if (isMainThread) {
  process.on('SIGUSR2', () => {
    channel.postMessage('save');
    save();
  });
}
