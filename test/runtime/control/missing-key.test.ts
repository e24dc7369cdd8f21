import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { deferred } from '../../../src/util/deferred.js';
import { startMockModel } from '../../support/mock-model.js';
import { collect, openRuntime, tasks, temporaryFolder } from '../../support/runtime.js';

const LACKS_KEY = /MOCK_KEY is not set.*left as it was/;

async function setUp(script, more = {}) {
  const model = await startMockModel(script);
  onTestFinished(() => model.close());
  vi.stubEnv('MOCK_KEY', 'a-key-for-tests');
  const keyless = { baseUrl: model.url, model: 'keyless' };
  const models = { default: { baseUrl: model.url, model: 'mock', apiKeyEnv: 'MOCK_KEY' }, keyless };
  const config = { cwd: temporaryFolder(), models, ...more };
  return { model, config, runtime: await openRuntime(config) };
}

describe('a process that lacks a key', () => {
  it('refuses a paused run, and leaves it to a process that has the key', async () => {
    const finish = deferred();
    const { model, config, runtime } = await setUp(() => ({ text: 'ok', until: finish.promise }), { concurrency: 1 });
    const { run } = await runtime.submit(tasks(3));
    const first = collect(runtime.resume(run));
    await expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(1);
    await runtime.pause(run);
    await first;
    finish.resolve();

    vi.stubEnv('MOCK_KEY', undefined);
    await expect(collect(runtime.resume(run))).rejects.toThrow(LACKS_KEY);
    await runtime.suspend();
    const keyless = await openRuntime(config);
    await expect(collect(keyless.resume(run))).rejects.toThrow(LACKS_KEY);
    expect(await keyless.status(run)).toMatchObject({ state: 'suspended', failed: 0, queued: 3 });
    expect(await keyless.resumeInOwner(run)).toBe(false);

    vi.stubEnv('MOCK_KEY', 'a-key-for-tests');
    expect((await collect((await openRuntime(config)).resume(run))).map(({ output }) => output)).toEqual([
      'ok',
      'ok',
      'ok',
    ]);
  });

  it('still resumes tasks that have yet to begin and can fall back', async () => {
    const providers = { spawn: { type: 'spawn', fallback: ['spare'] }, spare: { type: 'spawn', model: 'keyless' } };
    const { config, runtime } = await setUp(() => 'ok', { providers });
    const { run } = await runtime.submit(tasks(1));
    await runtime.suspend();
    vi.stubEnv('MOCK_KEY', undefined);
    expect(await collect((await openRuntime(config)).resume(run))).toMatchObject([{ provider: 'spare', output: 'ok' }]);
  });

  it('refuses a message, a revision and a retry, which would each put an error in place of a result', async () => {
    const { config, runtime } = await setUp(({ prompt }) => (prompt === 'bad' ? { status: 400 } : 'ok'));
    const { run } = await runtime.submit([{ prompt: 'good', continuable: true }, { prompt: 'bad' }]);
    const before = (await collect(runtime.resume(run))).sort((a, b) => a.index - b.index);
    await runtime.suspend();
    vi.stubEnv('MOCK_KEY', undefined);
    const keyless = await openRuntime(config);
    await expect(keyless.followup(before[0].id, 'more')).rejects.toThrow(LACKS_KEY);
    await expect(keyless.revise(before[0].id, 'again')).rejects.toThrow(LACKS_KEY);
    await expect(keyless.retry(before[1].id)).rejects.toThrow(LACKS_KEY);
    await expect(collect(keyless.resume(run, { retry: ['error'] }))).rejects.toThrow(LACKS_KEY);
    expect((await collect(keyless.resume(run))).sort((a, b) => a.index - b.index)).toEqual(before);
  });
});

it("a process that lacks an agent's program refuses a stored run of that agent", async () => {
  const config = { cwd: temporaryFolder(), providers: { agent: { type: 'codex', command: './no-such-agent' } } };
  const runtime = await openRuntime(config);
  const { run } = await runtime.submit([{ prompt: 'go', provider: 'agent' }]);
  await runtime.suspend();
  await expect(collect((await openRuntime(config)).resume(run))).rejects.toThrow(
    /no-such-agent" was not found.*left as it/,
  );
});
