import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { expect, it } from 'vitest';
import { call, collect, FAULTY_TOOLS, setUp, tasks } from '../../support/runtime.js';
import { eventually, gate, parts, subagent } from '../../support/script.js';

const whoami = call('whoami');
/** The `whoami` results that a request holds. */
const places = ({ body }) =>
  body.messages.filter(({ content }) => content?.includes('threadId')).map(({ content }) => JSON.parse(content));

it('children that wait for their model hold no thread', async () => {
  const all = gate();
  const { runtime, model } = await setUp(parts({ task: [whoami, all.step('done')] }), {
    tools: [FAULTY_TOOLS],
    concurrency: 40,
  });
  const results = [];
  for (const [index, task] of tasks(40).entries()) {
    results.push(collect(runtime.fanOut([task])));
    await eventually(() => expect(model.requests).toHaveLength(2 * index + 2));
  }
  const seen = model.requests.flatMap(places);
  expect(new Set(seen.map(({ threadId }) => threadId)).size).toBeLessThan(5);
  expect(readdirSync(`/proc/${seen[0].pid}/task`).length).toBeLessThan(40);
  all.open();
  expect((await Promise.all(results)).flat().map(({ output }) => output)).toEqual(Array(40).fill('done'));
});

it('under threads: fresh, a child keeps one new thread for its whole turn, while it waits for its children too', async () => {
  const script = parts({ parent: [whoami, { calls: [subagent('kid')] }, whoami, 'done'], kid: [whoami, 'done'] });
  const { run, requestsOf } = await setUp(script, {
    tools: [FAULTY_TOOLS],
    threads: 'fresh',
    delegate: true,
    concurrency: 1,
  });
  await run('parent');
  const [[before, after], [kid]] = ['parent', 'kid'].map((prompt) => places(requestsOf(prompt).at(-1)));
  expect([before.calls, after.calls, kid.calls]).toEqual([1, 2, 1]);
  expect([after.threadId === before.threadId, kid.threadId === before.threadId]).toEqual([true, false]);
});

it('a child that has left something live keeps its thread, which no other child gets', async () => {
  const meanwhile = gate();
  const leave = { calls: [{ name: 'whoami' }, { name: 'fault', args: { kind: 'timer' } }] };
  const { run, requestsOf } = await setUp(
    parts({ leaves: [leave, meanwhile.step(whoami), 'done'], other: [whoami, 'done'] }),
    { tools: [FAULTY_TOOLS] },
  );
  const leaves = run('leaves');
  await eventually(() => expect(requestsOf('leaves')).toHaveLength(2));
  await run('other');
  meanwhile.open();
  await leaves;
  const [[before, after], [other]] = ['leaves', 'other'].map((prompt) => places(requestsOf(prompt).at(-1)));
  expect([after.threadId === before.threadId, other.threadId === before.threadId]).toEqual([true, false]);
});

it('a burst of short calls does not get a thread for each', async () => {
  const all = gate();
  const { runtime, model } = await setUp(parts({ task: [all.step(whoami), 'done'] }), {
    tools: [FAULTY_TOOLS],
    concurrency: 400,
  });
  const results = collect(runtime.fanOut(tasks(400)));
  await eventually(() => expect(model.requests).toHaveLength(400));
  all.open();
  await results;
  const seen = model.requests.flatMap(places);
  const threadsPerHost =
    new Set(seen.map(({ pid, threadId }) => `${pid} ${threadId}`)).size / new Set(seen.map(({ pid }) => pid)).size;
  expect(seen).toHaveLength(400);
  expect(threadsPerHost).toBeLessThan(availableParallelism() + 40);
});
