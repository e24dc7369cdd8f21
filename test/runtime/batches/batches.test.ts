import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { BATCH_LIMITS } from '../../../src/models/batches/limits.js';
import { call, collect, event, openRuntime, provider, setUp, tasks } from '../../support/runtime.js';
import { calls, eventually, parts, recite, subagent } from '../../support/script.js';
import { APIS, setUpBatches } from './support.js';

const ECHO = ({ prompt }) => `${prompt} done`;
const reasons = (results) => results.map(({ stopReason }) => stopReason);
const once = (what, fault) => {
  let hasStruck = false;
  return (asked) => {
    if (asked !== what || hasStruck) return undefined;
    hasStruck = true;
    return fault;
  };
};

describe.each(APIS)('%s', (api) => {
  it("sends each step's calls together, whatever the concurrency, at half the price", async () => {
    const script = (request) =>
      request.step > 0
        ? recite(request)
        : { reasoning: 'Hm.', ...call('write_file', { path: request.prompt, content: 'x' }) };
    const { runAll, runtime, sizes, billed, model, cwd, vendor } = await setUpBatches(api, script, {
      concurrency: 2,
      sandbox: 'workspace-write',
    });
    const results = await runAll(tasks(30));
    expect(results).toMatchObject(Array(30).fill({ stopReason: 'completed', usage: { steps: 2 } }));
    expect(readFileSync(join(cwd, 'task 29'), 'utf8')).toBe('x');
    expect([sizes(), model.requests]).toEqual([[30, 30], []]);
    const { usage } = await runtime.status();
    expect([usage.cost, usage.batchSaved]).toEqual([expect.closeTo(billed(), 9), expect.closeTo(billed(), 9)]);
    if (api !== 'openai-chat') expect(JSON.stringify(vendor.served.at(-1).body)).toContain('mock-signature');
  });

  it('sends failed and expired rows again alone, and keeps the rest', async () => {
    const firstTries = { 'task 1': { isExpired: true }, 'task 2': { status: 500 }, 'task 3': { status: 429 } };
    const script = (request) => {
      const { [request.prompt]: first } = firstTries;
      delete firstTries[request.prompt];
      return (
        first ??
        { 'task 4': { status: 400, error: 'Bad row.' }, 'task 5': { isExpired: true } }[request.prompt] ??
        ECHO(request)
      );
    };
    const { runAll, sizes } = await setUpBatches(api, script, { model: { maxRetries: 2 } });
    const results = await runAll(tasks(7));
    expect(reasons(results)).toEqual([...Array(4).fill('completed'), 'error', 'error', 'completed']);
    expect(results[4].diagnostic).toContain('Bad row');
    expect(sizes()).toEqual([7, 4, 1]);
  });

  it('is collected by a later process, which sends nothing again', async () => {
    const { runtime, config, vendor, sizes } = await setUpBatches(api, ECHO, { vendor: { isHeld: true } });
    const { run } = await runtime.submit(tasks(3));
    const first = collect(runtime.resume(run));
    await eventually(async () =>
      expect((await runtime.status(run)).batches).toMatchObject([{ id: 'batch_0', requests: 3 }]),
    );
    expect(await runtime.status(run)).toMatchObject({ state: 'running', running: 0, awaiting: { batch: 3 } });
    await runtime.close();
    expect(await first).toEqual([]);
    vendor.isHeld = false;
    const next = await openRuntime({ ...config, tier: undefined });
    expect(reasons(await collect(next.resume(run)))).toEqual(Array(3).fill('completed'));
    expect(sizes()).toEqual([3]);
  });

  it.each([
    ['was accepted although its answer was lost', 'create', 'hang up later'],
    ['never arrived', 'create', 'hang up'],
    ['was turned away for now', 'create', 429],
    ['has results that break off', 'results', 'hang up later'],
    ['cannot be asked about for a moment', 'progress', 500],
  ])('pays once for a batch that %s', async (_, what, fault) => {
    const { runAll, sizes, vendor } = await setUpBatches(api, ECHO, { vendor: { onRequest: once(what, fault) } });
    expect(reasons(await runAll(tasks(4)))).toEqual(Array(4).fill('completed'));
    expect([sizes(), vendor.served.length]).toEqual([[4], 4]);
  });

  it('is cancelled by a kill, which counts what had finished, and keeps it for a retry', async () => {
    const { runtime, vendor, sent, billed, sizes } = await setUpBatches(api, ECHO, { vendor: { isHeld: true } });
    const { run } = await runtime.submit(tasks(5));
    const results = collect(runtime.resume(run));
    await sent();
    vendor.run(vendor.batches[0], 2);
    await runtime.kill(run);
    expect(vendor.batches[0].isCancelled).toBe(true);
    expect(reasons(await results)).toEqual(Array(5).fill('aborted'));
    expect((await results).reduce((sum, { usage }) => sum + usage.cost, 0)).toBeCloseTo(billed(), 9);
    expect([billed() > 0, (await runtime.status(run)).state]).toEqual([true, 'killed']);
    vendor.isHeld = false;
    expect(reasons(await collect(runtime.resume(run, { retry: ['aborted'] })))).toEqual(Array(5).fill('completed'));
    expect(sizes()).toEqual([5, 3]);
  });

  it("holds a run's cap, though every reply is as long as it may be", async () => {
    const script = () => ({ text: 'Long.', usage: { input: 100, output: 900 } });
    const { runAll, billed, runtime } = await setUpBatches(api, script);
    const results = await runAll(tasks(40, { toolFilter: { allow: [] } }), { budget: { cost: 0.2 } });
    expect(billed()).toBeLessThanOrEqual(0.2);
    expect(billed()).toBeGreaterThan(0.16);
    expect(new Set(reasons(results))).toEqual(new Set(['completed', 'cost-budget']));
    expect((await runtime.status()).usage.cost).toBeCloseTo(billed(), 9);
  });

  it('is refused up front by a server with no such API, before anything is stored', async () => {
    const { runtime } = await setUpBatches(api, ECHO, { vendor: { onRequest: () => 404 } });
    await expect(runtime.submit(tasks(1))).rejects.toMatchObject({
      code: 'UNSUPPORTED_CAPABILITY',
      message: expect.stringContaining('needs a batch API'),
    });
    await expect(runtime.start(undefined, { prompt: 'x' })).rejects.toThrow('needs a batch API');
    expect(await runtime.runs()).toEqual([]);
  });
});

it('refuses a provider and a model that have no batch API', async () => {
  const { runtime } = await setUp(ECHO, { tier: 'batch', model: { api: 'ai-sdk', package: '@ai-sdk/openai' } });
  runtime.registerProvider(provider('mine', async () => ({})));
  expect(() => runtime.plan({ prompt: 'x' })).toThrow('no batch API');
  expect(() => runtime.plan({ prompt: 'x', provider: 'mine' })).toThrow('does not support batches');
});

it.each([
  ['requests', 10, [10, 10, 5]],
  ['bytes', 120_000, [11, 11, 3]],
])("keeps to the vendor's limit of %s", async (name, limit, expected) => {
  vi.spyOn(BATCH_LIMITS, 'anthropic', 'get').mockReturnValue({ ...BATCH_LIMITS.anthropic, [name]: limit });
  const { runAll, sizes } = await setUpBatches('anthropic', () => 'ok');
  await runAll(tasks(25, { persona: 'p'.repeat(10_000), toolFilter: { allow: [] } })).finally(() =>
    vi.restoreAllMocks(),
  );
  expect(sizes()).toEqual(expected);
});

it("sends smaller batches, one at a time, once the account's queue is too small", async () => {
  const failure = ({ requests }) =>
    requests.length > 3 ? { code: 'token_limit_exceeded', message: 'Enqueued token limit reached.' } : undefined;
  const { runAll, sizes } = await setUpBatches('openai-responses', ECHO, { vendor: { failure } });
  expect(reasons(await runAll(tasks(10)))).toEqual(Array(10).fill('completed'));
  expect(sizes()).toEqual([10, 5, 3, 3, 3, 1]);
});

it('says why a whole batch failed', async () => {
  const failure = () => ({ code: 'model_not_found', message: 'That model takes no batches.' });
  const { runAll } = await setUpBatches('openai-chat', ECHO, { vendor: { failure } });
  expect(await runAll(tasks(1))).toMatchObject([
    { stopReason: 'error', diagnostic: expect.stringContaining('takes no batches') },
  ]);
});

it("takes nobody else's batch of the same size for its own", async () => {
  const { runtime, config, vendor, sizes, sent } = await setUpBatches('anthropic', ECHO, {
    vendor: {
      isHeld: true,
      onRequest: (what) => (what === 'create' && vendor.batches.length === 1 && !hungUp++ ? 'hang up' : undefined),
    },
  });
  let hungUp = 0;
  const other = await openRuntime({ ...config, cwd: undefined });
  const theirs = await other.start(undefined, { prompt: 'theirs' });
  await sent();
  const ours = await runtime.start(undefined, { prompt: 'ours' });
  await eventually(() => expect(hungUp).toBe(1));
  vendor.isHeld = false;
  expect([(await ours.result).output, (await theirs.result).output, sizes()]).toEqual([
    'ours done',
    'theirs done',
    [1, 1],
  ]);
});

it('corrects a request that a batch refused, as it would any other', async () => {
  const script = (request) =>
    request.body.max_tokens
      ? { status: 400, error: "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead." }
      : ECHO(request);
  const { runAll, sizes } = await setUpBatches('openai-chat', script, { model: { maxOutputTokens: 500 } });
  expect(reasons(await runAll(tasks(3)))).toEqual(Array(3).fill('completed'));
  expect(sizes()).toEqual([3, 3]);
});

it('suspends a run whose key is refused, with its batch still to be collected', async () => {
  let isRevoked = true;
  const onRequest = (what) => (what === 'progress' && isRevoked ? 401 : undefined);
  const said = [];
  const { runAll, runtime, sizes } = await setUpBatches('anthropic', ECHO, {
    vendor: { onRequest },
    notify: (text) => said.push(text),
  });
  expect(await runAll(tasks(2))).toEqual([]);
  expect([(await runtime.status()).state, said]).toEqual(['suspended', [expect.stringContaining('HTTP 401')]]);
  isRevoked = false;
  expect(reasons(await collect(runtime.resume()))).toEqual(['completed', 'completed']);
  expect(sizes()).toEqual([2]);
});

it('reduces only once a batch from before a restart has come back', async () => {
  const { runtime, config, vendor, sent, sizes } = await setUpBatches('anthropic', ECHO, { vendor: { isHeld: true } });
  const { run } = await runtime.submit([{ prompt: 'first' }, { prompt: 'second' }], { reduce: 'Sum up' });
  void collect(runtime.resume(run));
  await sent();
  await runtime.suspend();
  const results = collect((await openRuntime(config)).resume(run));
  vendor.isHeld = false;
  vendor.run(vendor.batches[0]);
  expect((await results).at(-1)).toMatchObject({
    reduced: { answers: 2, failed: 0 },
    output: expect.stringMatching(/first done.*second done/s),
  });
  expect(sizes()).toEqual([2, 1]);
});

it('refuses a new run of a name whose batch is with the vendor', async () => {
  const { runtime, runAll, vendor, sent, sizes } = await setUpBatches('anthropic', ECHO, { vendor: { isHeld: true } });
  const { run } = await runtime.submit(tasks(2), { name: 'n' });
  void collect(runtime.resume(run));
  await sent();
  await runtime.pause(run);
  await expect(runtime.submit(tasks(2), { name: 'n' })).rejects.toThrow(`offshoot resume ${run}`);
  vendor.run(vendor.batches[0]);
  await collect(runtime.resume(run));
  expect((await runAll(tasks(2), { name: 'n' })).map(({ reused }) => reused)).toEqual([true, true]);
  expect(sizes()).toEqual([2]);
});

it('says so if a kill cannot reach the vendor, and finishes at the next kill', async () => {
  let isRevoked = false;
  const { runtime, vendor, sent, billed } = await setUpBatches('anthropic', ECHO, {
    vendor: { isHeld: true, onRequest: () => (isRevoked ? 401 : undefined) },
  });
  const { run } = await runtime.submit(tasks(2));
  void collect(runtime.resume(run));
  await sent();
  await eventually(async () => expect((await runtime.status(run)).batches[0].id).toBe('batch_0'));
  await runtime.pause(run);
  vendor.run(vendor.batches[0], 1);
  isRevoked = true;
  await expect(runtime.kill(run)).rejects.toThrow('could not be cancelled');
  isRevoked = false;
  await runtime.kill(run);
  expect([vendor.batches[0].isCancelled, (await runtime.status(run)).usage.cost]).toEqual([
    true,
    expect.closeTo(billed(), 9),
  ]);
});

it('counts the call of a child that was killed by itself, and goes on with the others', async () => {
  const { runtime, vendor, sent, billed } = await setUpBatches('anthropic', ECHO, { vendor: { isHeld: true } });
  const { run } = await runtime.submit(tasks(2));
  const results = collect(runtime.resume(run));
  await sent();
  await runtime.kill(`${run}-0`);
  vendor.isHeld = false;
  expect(reasons(await results)).toEqual(['aborted', 'completed']);
  expect([vendor.served.length, (await runtime.status(run)).usage.cost]).toEqual([2, expect.closeTo(billed(), 9)]);
});

it('works with delegation, an approval, a correction and a schema', async () => {
  const script = parts({
    top: [
      calls(subagent('below a'), subagent('below b')),
      ({ raw }) => call('structured_output', { isTold: raw.includes('Use metric') }),
    ],
    below: [call('glob', { pattern: '*' }), recite],
  });
  const { runtime, sizes } = await setUpBatches('anthropic', script, {
    delegate: true,
    approve: ['glob'],
    concurrency: 1,
  });
  const asked = event(runtime, 'subagent/question');
  const child = await runtime.start(undefined, {
    prompt: 'top',
    outputSchema: { type: 'object' },
    budget: { cost: 1 },
  });
  const { question } = await asked;
  await runtime.tell(child.id, 'Use metric.');
  await runtime.answer(question.id, { allow: true, always: true });
  expect(await child.result).toMatchObject({ stopReason: 'completed', structured: { isTold: true } });
  expect(sizes()).toEqual([1, 2, 2, 1]);
});

it('reuses, and is reused by, a run of the same name at the usual price', async () => {
  const script = parts({ task: [call('read_file', { path: 'a' }), call('structured_output', { n: 1 })] });
  const { runAll, config, sizes } = await setUpBatches('anthropic', script, { files: { a: 'A' } });
  const usual = await openRuntime({ ...config, tier: undefined });
  const runUsual = async (count) =>
    collect(usual.resume((await usual.submit(tasks(count, { outputSchema: { type: 'object' } }), { name: 'n' })).run));
  await runUsual(1);
  expect(
    (await runAll(tasks(3, { outputSchema: { type: 'object' } }), { name: 'n' })).map(({ reused }) => reused),
  ).toEqual([true, undefined, undefined]);
  expect((await runUsual(3)).map(({ reused }) => reused)).toEqual([true, true, true]);
  expect(sizes()).toEqual([2, 2]);
});

it('forecasts half the price, and says what that saves', async () => {
  const { runtime, config } = await setUpBatches('anthropic', ECHO);
  const usual = await (await openRuntime({ ...config, tier: undefined })).forecast(tasks(5));
  const { cost, batchSaving } = await runtime.forecast(tasks(5));
  expect([cost.high, batchSaving.high, usual.batchSaving]).toEqual([
    usual.cost.high / 2,
    usual.cost.high / 2,
    undefined,
  ]);
});

it("never spends past a run's, a task's or a parent's cap", async () => {
  const property = fc.asyncProperty(
    fc.constantFrom('run', 'task', 'parent'),
    fc.integer({ min: 10, max: 120 }),
    fc.array(fc.integer({ min: 1, max: 3000 }), { minLength: 4, maxLength: 4 }),
    async (holder, thousandths, outputs) => {
      const cost = thousandths / 1000;
      const script = ({ firstPrompt, step, raw }) => {
        if (firstPrompt === 'top' && step === 0) return calls(...outputs.map((_, n) => subagent(`task ${n}`)));
        return { text: 'Done.', usage: { input: Math.ceil(raw.length / 4), output: outputs[firstPrompt.at(-1)] ?? 5 } };
      };
      const { runAll, runtime, billed } = await setUpBatches('anthropic', script, { delegate: holder === 'parent' });
      const budget = { cost };
      if (holder === 'run') await runAll(tasks(4), { budget });
      else await runAll([{ prompt: holder === 'task' ? 'task 0' : 'top', budget }]);
      expect(billed()).toBeLessThanOrEqual(cost);
      expect((await runtime.status()).usage.cost).toBeCloseTo(billed(), 9);
      await runtime.close();
    },
  );
  await fc.assert(property, { seed: 32, numRuns: 8 });
});
