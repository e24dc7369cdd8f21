import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { call, never, setUp } from './support/runtime.js';
import { eventually } from './support/script.js';

async function runExample(name, script = () => 'unused') {
  const { model, cwd } = await setUp(script);
  const file = fileURLToPath(new URL(`../examples/${name}.mjs`, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [file], {
    cwd,
    env: { HOME: cwd, MODEL_URL: model.url, PATH: process.env.PATH },
  });
  return stdout.trim().split('\n');
}

it('typed-fan-out', async () => {
  const lines = await runExample('typed-fan-out', ({ prompt }) =>
    call('structured_output', { mood: prompt.includes('Broke') ? 'bad' : 'good' }),
  );
  expect(lines.sort()).toEqual([
    'Broke on the second day. -> bad',
    'Fast, but loud. -> good',
    'Works as promised. -> good',
  ]);
});

it('continuable', async () => {
  expect(await runExample('continuable', ({ raw }) => (raw.includes('Moss') ? 'It is soft.' : 'Moss'))).toEqual([
    'Moss',
    'It is soft.',
  ]);
});

it('own-provider', async () => {
  expect(await runExample('own-provider')).toEqual(['completed: Liftoff', 'max-steps: 6…']);
});

it('migrate-and-land', async () => {
  const lines = await runExample('migrate-and-land');
  expect(lines).toContain('c.js: passed in round 2');
  expect(lines.slice(3)).toEqual([
    'a.js: merged',
    'b.js: merged, once mended',
    'c.js: merged',
    'a.js uses const',
    'b.js uses const',
  ]);
});

it('service', async () => {
  const { model, cwd } = await setUp(({ prompt, results }) =>
    prompt === 'hang' ? { until: never } : (results[0] ?? call('my_orders', {})),
  );
  const env = { HOME: cwd, MODEL_URL: model.url, PORT: '0' };
  const service = spawn(process.execPath, [join(import.meta.dirname, '../examples/service.mjs')], { cwd, env });
  onTestFinished(() => void service.kill('SIGKILL'));
  const lines = createInterface(service.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value;
  const url = await nextLine();
  const ask = (body, signal?) => fetch(url, { method: 'POST', body, signal, headers: { connection: 'close' } });

  expect((await ask('')).status).toBe(400);
  expect(await (await ask('Where is it?')).text()).toContain('kettle');
  expect([await nextLine(), model.requests[0].tools]).toEqual([expect.stringMatching(/completed$/), ['my_orders']]);

  const caller = new AbortController();
  ask('hang', caller.signal).catch(() => {});
  await eventually(() => expect(model.requests).toHaveLength(3));
  caller.abort();
  expect(await nextLine()).toMatch(/aborted$/);

  const cutOff = ask('hang');
  await eventually(() => expect(model.requests).toHaveLength(4));
  const exited = once(service, 'exit');
  service.kill('SIGTERM');
  expect([(await cutOff).status, await exited]).toEqual([502, [0, null]]);
});

it('approvals', async () => {
  const { model, cwd } = await setUp(({ results }) => results[0] ?? call('refund', { order: 'o-1', amount: 500 }));
  async function start() {
    const env = { HOME: cwd, MODEL_URL: model.url, PORT: '0' };
    const service = spawn(process.execPath, [join(import.meta.dirname, '../examples/approvals.mjs')], { cwd, env });
    onTestFinished(() => void service.kill('SIGKILL'));
    const lines = createInterface(service.stdout)[Symbol.asyncIterator]();
    const url = (await lines.next()).value;
    const ask = async (path, body?) => (await fetch(`${url}/${path}`, body && { method: 'POST', body })).json();
    return { service, lines, ask };
  }
  const first = await start();
  const run = await first.ask('requests', 'Refund o-1');
  await eventually(async () => expect(await first.ask('questions')).toHaveLength(1));
  first.service.kill('SIGKILL');
  await once(first.service, 'exit');

  const second = await start();
  const [{ id }] = await second.ask('questions');
  await second.ask(`questions/${id}`, 'allow');
  expect((await second.lines.next()).value).toBe('Refunded 500 for o-1');
  expect(await second.ask(`results/${run}`)).toMatchObject([{ stopReason: 'completed', output: 'Refunded.' }]);
  expect(model.requests).toHaveLength(2);
});
