// The program that uses Offshoot's library. It has a process of its own, so that a history can kill it.
import { pathToFileURL } from 'node:url';

const { library, config } = JSON.parse(process.argv[2]);
const { createRuntime } = await import(pathToFileURL(library).href);
const runtime = await createRuntime(config);

/** A build from before `submit` took a `merge` did this in its command line. */
const mergesItself = 'mergeResults' in runtime;

async function all(results) {
  const list = [];
  for await (const result of results) list.push(result);
  return list;
}

const METHODS = {
  async submit(tasks, { merge, ...options }) {
    const { run } = await runtime.submit(tasks, { ...options, ...(mergesItself && { merge }) });
    return { run, reused: (await all(runtime.results(run))).filter(({ reused }) => reused) };
  },
  async finish(run, tasks, merge, options) {
    const results = [];
    for await (const result of runtime.resume(run, options))
      if (results.push(result) === tasks) process.send({ hasAllResults: true });
    if (!merge || (await runtime.status(run)).state !== 'ended') return { results };
    return { results, merges: await (mergesItself ? runtime.mergeResults(run) : runtime.merge(run, merge)) };
  },
  merge: async (run, options) => ({ merges: await runtime.merge(run, options) }),
  results: (run) => all(runtime.results(run)),
  fanOut: (tasks) => all(runtime.fanOut(tasks)),
  kill: (run) => runtime.kill(run),
  pause: (run) => runtime.pause(run),
  async children(run, tasks) {
    const ids = Array.from({ length: tasks }, (_, n) => `${run}-${n}`);
    const below = await Promise.all(ids.map((id) => runtime.listDescendants(id)));
    return { status: await runtime.status(run), below: below.flat() };
  },
  close: () => runtime.close(),
};

process.on('message', ({ id, method, args }) =>
  METHODS[method](...args).then(
    (value) => process.send({ id, value }),
    (error) => process.send({ id, error: error.message }),
  ),
);
process.on('disconnect', () => runtime.close());
process.send({ isReady: true });
