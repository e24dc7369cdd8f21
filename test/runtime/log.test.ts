import { pino } from 'pino';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createRuntime } from '../../src/create-runtime.js';
import { Store } from '../../src/store/store.js';
import { captureLogs } from '../support/logs.js';
import { collect, openRuntime, provider, setUp, temporaryFolder } from '../support/runtime.js';

/** A task that fails on two providers, and that a later runtime retries. */
async function fallBackAndRetry() {
  const providers = { main: { type: 'spawn', fallback: ['spawn'] } };
  const { runtime, run, config } = await setUp(() => ({ status: 401 }), { providers });
  const failed = await run({ prompt: 'x', provider: 'main' });
  await runtime.close();
  const [again] = await collect((await openRuntime(config)).resume(failed.run, { retry: ['error'] }));
  expect(again.attempts).toHaveLength(4);
  return failed;
}

it('logs a fallback, a takeover and a retry at info', async () => {
  const logs = captureLogs('info');
  const { id, run } = await fallBackAndRetry();
  const fallback = { msg: 'A task falls back to its next provider', id, from: 'main', provider: 'spawn' };
  expect(logs.filter(({ msg }) => msg !== 'A turn ended')).toMatchObject([
    fallback,
    { msg: 'Taking over a run whose owner is gone', run },
    { msg: 'A task is retried', id },
    fallback,
  ]);
});

it('logs none of those by default', async () => {
  const logs = captureLogs();
  await fallBackAndRetry();
  expect(logs).toEqual([]);
});

it('logs a store that fails, once', async () => {
  const logs = captureLogs();
  const append = vi.spyOn(Store.prototype, 'append');
  onTestFinished(() => append.mockRestore());
  const runtime = await createRuntime({ cwd: temporaryFolder(), agents: [] });
  onTestFinished(() => runtime.close());
  runtime.registerProvider(provider('mine', async () => {}));
  await (await runtime.start('mine', { prompt: 'x' })).result;
  for (const cause of ['the disk is full', 'it still is']) append.mock.contexts[0].fail(cause);
  expect(logs).toMatchObject([{ level: 50, cause: expect.stringContaining('the disk is full') }]);
});

it("logs to the program's own logger alone, at its level and with keys redacted", async () => {
  const ours = captureLogs('debug');
  const key = 'a-dummy-key-of-some-length';
  vi.stubEnv('MOCK_KEY', key);
  const lines = [];
  const logger = pino({ level: 'error' }, { write: (line) => lines.push(JSON.parse(line)) }).child({ part: 'mine' });
  const { runtime, run } = await setUp(() => 'ok', { logger, model: { apiKeyEnv: 'MOCK_KEY' } });
  await run('x');
  expect(lines).toEqual([]);

  logger.level = 'info';
  runtime.on('subagent/start', () => {
    throw new Error(`it knew ${key}`);
  });
  await run('x');
  expect(lines).toContainEqual(expect.objectContaining({ part: 'mine', msg: 'A turn ended' }));
  expect(JSON.stringify(lines)).toContain('it knew [redacted]');
  expect(JSON.stringify(lines)).not.toContain(key);
  expect(ours).toEqual([]);
});

it('refuses a logger that is not one of pino', async () => {
  await expect(createRuntime({ logger: console })).rejects.toThrow('logger: Expected a pino logger');
});
