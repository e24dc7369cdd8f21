import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { openRuntime } from '../../support/runtime.js';
import { folderOf } from './programs.mjs';
import { OLLAMA_TEMPLATE, scriptedModel } from './scripted-model.js';

export const APIS = ['openai-chat', 'openai-responses', 'anthropic'];
export const MODEL = 'scripted';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A server that lasts for the suite in which this is called. `launch` says how to start it on a port. */
function useServer(launch) {
  const server = { baseUrl: '', setUp: (api, settings) => setUp(server.baseUrl, api, settings) };
  let home;
  let child;
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), 'offshoot-server-'));
    writeFileSync(join(home, 'model.gguf'), scriptedModel());
    const port = await freePort();
    const { program, args, env, health, prepare } = launch(port);
    const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, ...env } };
    child = spawn(program, args, { ...options, stdio: 'ignore', detached: true });
    const isUp = async () => expect((await fetch(`http://127.0.0.1:${port}${health}`)).status).toBe(200);
    await vi.waitFor(isUp, { timeout: 100_000, interval: 100 });
    prepare?.(options);
    server.baseUrl = `http://127.0.0.1:${port}/v1`;
  });
  afterAll(async () => {
    // Ollama runs its model in a second process.
    process.kill(-child.pid, 'SIGKILL');
    await once(child, 'exit');
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  return server;
}

export const useOllama = (env = {}) =>
  useServer((port) => {
    const program = join(folderOf('ollama'), 'bin/ollama');
    const parameters = 'PARAMETER num_thread 1\nPARAMETER repeat_penalty 1';
    return {
      program,
      args: ['serve'],
      env: { OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: '1', ...env },
      health: '/api/version',
      prepare(options) {
        writeFileSync(
          join(options.cwd, 'Modelfile'),
          `FROM ./model.gguf\n${parameters}\nTEMPLATE """${OLLAMA_TEMPLATE}"""\n`,
        );
        execFileSync(program, ['create', MODEL], { ...options, stdio: 'pipe' });
      },
    };
  });

export const useLlamaCpp = (...flags) =>
  useServer((port) => ({
    program: join(folderOf('llama.cpp'), 'bin/llama-server'),
    args: [
      '--model',
      'model.gguf',
      '--port',
      String(port),
      '--threads',
      '1',
      '--jinja',
      '--offline',
      '--no-webui',
      ...flags,
    ],
    health: '/health',
  }));

/** A runtime with a new user's settings, but for one tool of its own. */
async function setUp(baseUrl, api, { model = {}, ...config } = {}) {
  const runtime = await openRuntime({
    models: { default: { api, baseUrl, model: MODEL, ...model } },
    tools: [join(import.meta.dirname, 'tools.mjs')],
    ...config,
  });
  const run = async (prompt, task = {}) => (await runtime.start(undefined, { prompt, ...task })).result;
  return { runtime, run };
}
