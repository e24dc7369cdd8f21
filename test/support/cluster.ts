import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { project } from './cli.js';
import { startMockModel } from './mock-model.js';
import { FAULTY_TOOLS, openRuntime, temporaryFolder } from './runtime.js';
import { parts } from './script.js';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A real Redis on loopback, with persistence on, for the length of one test. `flags` may depend on its port. */
export async function startRedis(flags = () => []) {
  const dir = temporaryFolder();
  let port;
  let server;

  async function start() {
    const options = [
      '--port',
      port,
      '--bind',
      '127.0.0.1',
      '--dir',
      dir,
      '--appendonly',
      'yes',
      '--save',
      '',
      ...flags(port),
    ];
    server = spawn('redis-server', options.map(String), { stdio: ['ignore', 'pipe', 'inherit'] });
    let log = '';
    await new Promise((resolve, reject) => {
      server.on('error', () =>
        reject(new Error('These tests need redis-server on the PATH: apt install redis-server')),
      );
      server.on('exit', () => reject(new Error(log)));
      server.stdout.on('data', (text) => {
        log += text;
        if (log.includes('Ready to accept')) resolve();
      });
    });
  }

  async function kill() {
    if (server.pid && server.kill('SIGKILL')) await once(server, 'exit');
  }

  onTestFinished(kill);
  for (;;) {
    port = await freePort();
    // Another test may have taken the port meanwhile.
    const failure = await start().catch((error) => error);
    if (!failure) return { url: `redis://127.0.0.1:${port}`, port, start, kill };
    if (!failure.message.includes('already in use')) throw failure;
  }
}

/** A way to a server on loopback that can be cut. What was open during a cut stays silent for good, and never closes. */
export async function startProxy({ port }) {
  const sockets = new Set();
  let isCut = false;
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    if (!isCut) near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return {
    url: `redis://127.0.0.1:${server.address().port}`,
    cut() {
      isCut = true;
      for (const socket of sockets) socket.unpipe().resume();
    },
    /** Only new connections go there, as when a name's address changes. */
    leadTo(other) {
      ({ port } = other);
    },
    mend() {
      isCut = false;
    },
  };
}

/** `offshoot worker` in a process of its own. Resolves once it is serving. */
export async function startWorker(url, config, { name = 'worker', args = [], env = {} } = {}) {
  const { start, cwd } = project({ 'worker.json': { agents: [], ...config } });
  const worker = start(['worker', '--url', url, '--name', name, '--config', 'worker.json', ...args], { env });
  await worker.printed('is serving', 'stderr');
  return { ...worker, name, cwd };
}

/** A submitter that has no model of its own, and a way to add workers that have. They share one folder. */
export async function fleet(script, { home = {}, worker = {}, flags = undefined } = {}) {
  const redis = await startRedis(flags);
  const model = await startMockModel(typeof script === 'function' ? script : parts(script));
  onTestFinished(() => model.close());
  const shared = temporaryFolder();
  const models = { default: { baseUrl: model.url, model: 'mock' } };
  const config = {
    cwd: temporaryFolder(),
    providers: { fleet: { type: 'cluster', url: redis.url } },
    defaultProvider: 'fleet',
    ...home,
  };
  const runtime = await openRuntime(config);
  return {
    ...{ redis, model, models, shared, config, runtime },
    hire: (name, more = {}, options = {}) =>
      startWorker(
        options.url ?? redis.url,
        { models, cwd: shared, tools: [FAULTY_TOOLS], ...worker, ...more },
        { name, ...options },
      ),
    run: async (task) => (await runtime.start(undefined, task)).result,
    requestsOf: (prompt) => model.requests.filter(({ firstPrompt }) => firstPrompt === prompt),
    effects: () => readFileSync(join(shared, 'effects.log'), 'utf8').trim().split('\n'),
  };
}
