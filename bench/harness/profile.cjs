// Preloaded by --profile into the supervisor and the hosts. It profiles each with its threads, and saves on SIGUSR2.
// `--cpu-prof` would not do: hosts get none of the supervisor's flags, and are killed before they could write.
const { writeFileSync } = require('node:fs');
const { Session } = require('node:inspector');
const { join } = require('node:path');
const { isMainThread } = require('node:worker_threads');

function write(thread, { profile }) {
  const role = process.argv[1].includes('/workers/host/') ? 'host' : 'supervisor';
  writeFileSync(
    join(process.env.BENCH_PROFILE, `${role}-${process.pid}-${thread}.cpuprofile`),
    JSON.stringify(profile),
  );
}

if (isMainThread) {
  const session = new Session();
  const threads = new Set();
  const tell = (sessionId, method) =>
    session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify({ id: 1, method }) });

  session.connect();
  session.on('NodeWorker.attachedToWorker', ({ params: { sessionId } }) => {
    threads.add(sessionId);
    tell(sessionId, 'Profiler.enable');
    tell(sessionId, 'Profiler.start');
  });
  session.on('NodeWorker.receivedMessageFromWorker', ({ params: { sessionId, message } }) => {
    const { result } = JSON.parse(message);
    if (result?.profile) write(`thread${sessionId}`, result);
  });
  session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  session.post('Profiler.enable');
  session.post('Profiler.start');

  process.on('SIGUSR2', () => {
    session.post('Profiler.stop', (_error, result) => write('main', result));
    for (const sessionId of threads) tell(sessionId, 'Profiler.stop');
  });
}
