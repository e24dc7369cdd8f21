import { describe, expect, it } from 'vitest';
import { deferred } from '../../../src/util/deferred.js';
import { call, collect, event, never, openRuntime, provider, setUp } from '../../support/runtime.js';

const nameOf = ({ firstPrompt }) => firstPrompt.split(/\s/)[0];
const tasksOf = (graph, more = {}) =>
  Object.entries(graph).map(([label, after]) => ({ label, prompt: label, after, ...more }));
const endings = (results) => results.map(({ label, stopReason }) => `${label} ${stopReason}`);
const REFUSED = { status: 400, error: 'No.' };

async function finish(runtime, tasks, options = {}) {
  const { run } = await runtime.submit(tasks, options);
  return { run, results: await collect(runtime.resume(run)) };
}

describe('a task that comes after others', () => {
  it('starts as soon as they have completed, is shown their answers, and holds no slot or clock meanwhile', async () => {
    const last = deferred();
    const { runtime, model } = await setUp(
      async (request) => {
        if (nameOf(request) === 'last') last.resolve();
        if (nameOf(request) === 'slow') await last.promise;
        return `answer of ${nameOf(request)}`;
      },
      { concurrency: 2 },
    );
    const { run, results } = await finish(
      runtime,
      tasksOf({ both: ['slow', 'last'], last: 'first', slow: [], first: [] }),
    );
    expect(endings(results)).toEqual(['both completed', 'last completed', 'slow completed', 'first completed']);
    const { firstPrompt } = model.requests.at(-1);
    expect(firstPrompt).toMatch(/^both\s.*"slow">\nanswer of slow\n.*"last">\nanswer of last\n/s);
    expect(firstPrompt).not.toContain('answer of first');
    const started = (await runtime.history(`${run}-0`)).find(({ state }) => state === 'running');
    expect(started.at).toBeGreaterThanOrEqual((await runtime.history(`${run}-2`)).at(-1).at);
  });

  it.each(['resume', 'retry'])('is aborted by a failure, and brought back by %s', async (how) => {
    let isBroken = true;
    const { runtime, model } = await setUp((request) => (nameOf(request) === 'a' && isBroken ? REFUSED : 'ok'));
    const { run, results } = await finish(runtime, tasksOf({ a: [], b: 'a', c: 'b', other: [] }));
    expect(endings(results)).toEqual(['a error', 'b aborted', 'c aborted', 'other completed']);
    expect(results[2]).toMatchObject({ blockedBy: results[0].id, usage: { steps: 0 } });
    expect(results[2].diagnostic).toContain('It comes after "a", which ended as error.');

    isBroken = false;
    if (how === 'retry') await runtime.retry(results[0].id);
    const again = how === 'retry' ? runtime.results(run, { wait: true }) : runtime.resume(run, { retry: ['error'] });
    expect((await collect(again)).map(({ stopReason }) => stopReason)).toEqual(Array(4).fill('completed'));
    expect(model.requests.map(nameOf).sort()).toEqual(['a', 'a', 'b', 'c', 'other']);
  });

  it('does not start after a task that failed its check', async () => {
    const { runtime } = await setUp(() => 'ok', { sandbox: 'full-access' });
    const tasks = [{ label: 'a', prompt: 'a', check: 'false', rounds: 1 }, ...tasksOf({ b: 'a' })];
    expect(endings((await finish(runtime, tasks)).results)).toEqual(['a check-failed', 'b aborted']);
  });

  it('goes on in another process, and is shown the answers once', async () => {
    const asked = deferred();
    let isHeld = true;
    const { runtime, config, model } = await setUp((request) => {
      if (nameOf(request) !== 'b' || !isHeld) return `answer of ${nameOf(request)}`;
      asked.resolve();
      return never;
    });
    const { run } = await runtime.submit(tasksOf({ a: [], b: 'a', c: 'b' }));
    const first = collect(runtime.resume(run));
    await asked.promise;
    await runtime.suspend();
    await first;
    isHeld = false;
    expect(endings(await collect((await openRuntime(config)).resume(run)))).toEqual([
      'a completed',
      'b completed',
      'c completed',
    ]);
    expect(model.requests.map(nameOf)).toEqual(['a', 'b', 'b', 'c']);
    expect(model.requests[2].raw).toBe(model.requests[1].raw);
  });

  it('ends with a run that is killed', async () => {
    const { runtime } = await setUp(() => never);
    const { run } = await runtime.submit(tasksOf({ a: [], b: 'a' }));
    const [started, results] = [event(runtime, 'subagent/start'), collect(runtime.resume(run))];
    await started;
    await runtime.kill(run);
    expect(endings(await results)).toEqual(['a aborted', 'b aborted']);
  });

  it('is refused before anything is stored', async () => {
    const { runtime } = await setUp(() => 'ok');
    await expect(runtime.submit(tasksOf({ a: [], b: 'c', c: 'b' }))).rejects.toThrow('cycle');
    await expect(runtime.forecast(tasksOf({ a: [], b: 'z' }))).rejects.toThrow('"z"');
    await expect(runtime.start(undefined, { prompt: 'b', after: 'a' })).rejects.toThrow('submit');
    await expect(runtime.status()).rejects.toThrow('No run');
  });

  it('is redone in a named run only below a change', async () => {
    let samples = 0;
    const { runtime } = await setUp(() => `sample ${samples++}`);
    const redone = async (prompts = {}) => {
      const tasks = tasksOf({ d: ['b', 'c'], a: [], b: 'a', c: 'a' }).map((task) => ({
        ...task,
        prompt: prompts[task.label] ?? task.prompt,
      }));
      const forecast = await runtime.forecast(tasks, { name: 'job' });
      const labels = (await finish(runtime, tasks, { name: 'job' })).results.flatMap(({ label, reused }) =>
        reused ? [] : label,
      );
      expect(forecast.tasks).toBe(labels.length);
      return labels.sort().join('');
    };
    expect(await redone()).toBe('abcd');
    expect(await redone()).toBe('');
    expect(await redone({ b: 'other' })).toBe('bd');
    expect(await redone({ b: 'other', a: 'other' })).toBe('abcd');
  });

  it('works in fan_out', async () => {
    const tasks = [
      { description: 'b', prompt: 'b', after: ['a'] },
      { description: 'a', prompt: 'a' },
      { description: 'bad', prompt: 'bad' },
      { description: 'blocked', prompt: 'blocked', after: ['bad'] },
    ];
    const { run, model } = await setUp(
      (request) => {
        if (nameOf(request) === 'parent') return request.results[0] ?? call('fan_out', { tasks });
        return nameOf(request) === 'bad' ? REFUSED : `answer of ${nameOf(request)}`;
      },
      { concurrency: 1, delegate: true },
    );
    const { output } = await run({ prompt: 'parent', delegate: true });
    expect(output).toMatch(/"b" stop_reason="completed".*"blocked" stop_reason="aborted"/s);
    expect(model.requests.find((request) => nameOf(request) === 'b').firstPrompt).toContain('answer of a');
  });

  it('holds for thousands of tasks, in a chain, a fan and a funnel', { tags: ['load'] }, async () => {
    const runtime = await openRuntime();
    const done = new Set();
    const graph = { root: [] };
    for (let n = 0; n < 200; n++) graph[`chain${n}`] = [n ? `chain${n - 1}` : 'root'];
    for (let n = 0; n < 3000; n++) graph[`fan${n}`] = ['root'];
    graph.end = Object.keys(graph);
    const start = async ({ descriptor: { label }, prompt }) => {
      expect(graph[label].every((earlier) => done.has(earlier))).toBe(true);
      done.add(label);
      return { output: label === 'end' ? prompt : 'ok' };
    };
    runtime.registerProvider(provider('own', start));
    const { results } = await finish(runtime, tasksOf(graph, { provider: 'own' }).reverse());
    expect(results.filter(({ stopReason }) => stopReason === 'completed')).toHaveLength(3202);
    expect(results[0].output).toContain('[2701 more answers are left out.]');
  });
});
