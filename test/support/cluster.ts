import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { project } from './cli.js';
import { temporaryFolder } from './runtime.js';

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

/** `offshoot worker` in a process of its own. Resolves once it is serving. */
export async function startWorker(url, config, { name = 'worker', args = [], env = {} } = {}) {
  const { start, cwd } = project({ 'worker.json': { agents: [], ...config } });
  const worker = start(['worker', '--url', url, '--name', name, '--config', 'worker.json', ...args], { env });
  await worker.printed('is serving', 'stderr');
  return { ...worker, name, cwd };
}
