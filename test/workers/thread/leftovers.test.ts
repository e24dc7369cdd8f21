import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { call, setUp } from '../../support/runtime.js';
import { eventually } from '../../support/script.js';

const TOOLS = `
import { appendFileSync, existsSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { threadId } from 'node:worker_threads';

let pool;
const FAULTS = {
  throws() { throw new Error('late'); },
  rejects: () => void Promise.reject(new Error('late')),
  exits: () => process.exit(3),
  signals: () => process.kill(process.pid),
  spins() { for (;;); },
  prints: () => console.log('of an earlier child'),
};
/** Strikes once another child is inside a call on this thread. */
const strike = (fault, cwd) => {
  if (!existsSync(cwd + '/entered') || existsSync(cwd + '/struck')) return;
  appendFileSync(cwd + '/struck', '.');
  FAULTS[fault]();
};
const KINDS = {
  fetch: async ({ port }) => (await fetch('http://127.0.0.1:' + port, { signal: AbortSignal.timeout(60000) })).text(),
  pool({ port }) { pool ??= { socket: connect(port, '127.0.0.1'), keepAlive: setInterval(() => {}, 50).unref() }; },
  intervalEachCall: () => void setInterval(() => {}, 50).unref(),
  interval: ({ fault }, cwd) => void setInterval(() => strike(fault, cwd), 10).unref(),
  socket: ({ port, fault }, cwd) => void connect(port, '127.0.0.1').on('data', () => strike(fault, cwd)).write('GET /ticks HTTP/1.1\\r\\nhost: a\\r\\n\\r\\n'),
  async own({ fault }) { setTimeout(FAULTS[fault], 1); await sleep(60000); },
  async wait(_, cwd) { appendFileSync(cwd + '/entered', '.'); while (!existsSync(cwd + '/go')) await sleep(10); },
  nothing() {},
};
export default [{ name: 'act', description: '', execute: async (args, { cwd }) => (await KINDS[args.kind](args, cwd), threadId) }];`;

/** `act` runs one child, with one call, and gives its result, whose output is the id of its thread. */
async function start() {
  const server = createServer((request, response) => {
    if (request.url !== '/ticks') return response.end('page');
    const timer = setInterval(() => response.write('.'), 10);
    response.on('close', () => clearInterval(timer));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const made = await setUp(({ prompt, results }) => results[0] ?? call('act', JSON.parse(prompt)), {
    files: { 'tools.mjs': TOOLS },
    tools: ['tools.mjs'],
  });
  return { ...made, act: (kind, fault) => made.run(JSON.stringify({ kind, fault, port: server.address().port })) };
}

async function threadsOf(act, kind) {
  const outputs = [];
  for (let child = 0; child < 12; child++) outputs.push((await act(kind)).output);
  expect(outputs).toEqual(Array(12).fill(expect.stringMatching(/^\d+$/)));
  return new Set(outputs).size;
}

it.each(['fetch', 'pool'])('the connections and timers of %s cost no thread', async (kind) => {
  expect(await threadsOf((await start()).act, kind)).toBeLessThan(4);
});

it('an interval that each call sets is not taken for a pool', async () => {
  expect(await threadsOf((await start()).act, 'intervalEachCall')).toBeGreaterThan(5);
});

describe.each(['interval', 'socket'])('what an earlier child has left on its %s', (kind) => {
  const faults = ['throws', 'rejects', 'exits', 'signals', 'prints', ...(kind === 'interval' ? ['spins'] : [])];

  it.each(faults)('%s, and the child that has the thread now is untouched', async (fault) => {
    const { act, cwd, runtime } = await start();
    const earlier = await act(kind, fault);
    const later = act('wait');
    await eventually(() => expect(existsSync(join(cwd, 'struck'))).toBe(true));
    writeFileSync(join(cwd, 'go'), '');
    const { id, stopReason, output } = await later;
    expect([stopReason, output]).toEqual(['completed', earlier.output]);
    expect(JSON.stringify(await runtime.history(id))).not.toContain('of an earlier child');
    if (fault !== 'prints') expect((await act('nothing')).output).not.toBe(output);
  });
});

it.each(['throws', 'rejects', 'exits', 'signals'])(
  'a child whose own timer %s is crashed, on a used thread too',
  async (fault) => {
    const { act } = await start();
    await act('fetch');
    expect(await act('own', fault)).toMatchObject({
      stopReason: 'crashed',
      diagnostic: expect.stringContaining('fix the tool'),
    });
  },
);
