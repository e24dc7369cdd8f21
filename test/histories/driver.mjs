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

const allow = ({ id }) => runtime.answer(id, { allow: true });
/** The history gets its moment, and then has this process allow the call. */
const ask = (question) => process.send({ question });
if (config.approve) runtime.on('subagent/question', ({ question }) => ask(question));

const METHODS = {
  async submit(tasks, { merge, ...options }) {
    const { run } = await runtime.submit(tasks, { ...options, ...(mergesItself && { merge }) });
    return { run, reused: (await all(runtime.results(run))).filter(({ reused }) => reused) };
  },
  async finish(run, tasks, merge, options) {
    // A crash may have left some unanswered.
    if (config.approve) for (const question of await runtime.questions(run)) ask(question);
    const results = [];
    for await (const result of runtime.resume(run, options))
      if (results.push(result) === tasks) process.send({ hasAllResults: true });
    if (!merge || (await runtime.status(run)).state !== 'ended') return { results };
    return { results, merges: await (mergesItself ? runtime.mergeResults(run) : runtime.merge(run, merge)) };
  },
  merge: async (run, options) => ({ merges: await runtime.merge(run, options) }),
  async revise(id, message) {
    const { run, result } = await runtime.revise(id, message);
    if ((await result).suspended) return {};
    process.send({ hasAllResults: true });
    const results = await all(runtime.results(run, { wait: true }));
    await runtime.idle();
    const { state } = await runtime.status(run);
    return { results, ...(state === 'ended' && { merges: await runtime.mergeResults(run) }) };
  },
  allow,
  tell: (run, message) => runtime.tell(run, message),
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
