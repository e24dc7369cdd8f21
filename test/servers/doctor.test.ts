import { describe, expect, it } from 'vitest';
import { project } from '../support/cli.js';
import { APIS, MODEL, useLlamaCpp, useOllama } from './support/servers.js';

/** What doctor says of one model. The PATH is empty, so that it starts no agent. */
async function doctor(model, env = {}) {
  const { run, home } = project({ 'config.json': { models: { default: { model: MODEL, ...model } } } });
  const { json, status } = await run(['doctor', '--config', 'config.json', '--json'], { env: { PATH: home, ...env } });
  const { version, problem, warning } = json[0];
  return { exit: status, version, problem, warning };
}

describe('Ollama', () => {
  const server = useOllama({ OLLAMA_CONTEXT_LENGTH: '4096' });

  it.each(APIS)('through %s, has a model with or without its tag, and lacks one that is not pulled', async (api) => {
    const { baseUrl } = server;
    for (const model of [MODEL, `${MODEL}:latest`]) {
      expect(await doctor({ api, baseUrl, model })).toEqual({ exit: 0, version: expect.stringContaining('Ollama') });
    }
    expect(await doctor({ api, baseUrl, model: `${MODEL}:8b` })).toMatchObject({
      exit: 1,
      problem: expect.stringContaining(`ollama pull ${MODEL}:8b`),
    });
  });

  it('has a model that takes no tools, and one whose own context is small', async () => {
    const { baseUrl } = server;
    for (const copy of [
      { model: 'plain', template: '{{ .Prompt }}' },
      { model: 'small', parameters: { num_ctx: 2048 } },
    ]) {
      await fetch(new URL('/api/create', baseUrl), {
        method: 'POST',
        body: JSON.stringify({ from: MODEL, stream: false, ...copy }),
      });
    }
    expect(await doctor({ baseUrl, model: 'plain' })).toMatchObject({
      exit: 1,
      problem: expect.stringContaining('no tools'),
    });
    expect(await doctor({ baseUrl, model: 'small' })).toMatchObject({
      exit: 0,
      warning: expect.stringMatching(/2048 tokens.*num_ctx/),
    });
  });

  it('gives a loaded model less context than its contextWindow', async () => {
    const { baseUrl } = server;
    await (await server.setUp('openai-chat')).run('Hello');
    expect(await doctor({ baseUrl, contextWindow: 32_768 })).toMatchObject({
      exit: 0,
      warning: expect.stringMatching(/4096 tokens.*32768.*OLLAMA_CONTEXT_LENGTH/),
    });
    expect((await doctor({ baseUrl, contextWindow: 4096 })).warning).toBeUndefined();
  });
});

describe('llama.cpp', () => {
  const server = useLlamaCpp('--api-key', 'the-right-key', '--ctx-size', '8192', '--parallel', '2');

  it.each(APIS)('through %s, takes any name, but only its own key', async (api) => {
    const model = { api, baseUrl: server.baseUrl, model: 'any', apiKeyEnv: 'MY_KEY', contextWindow: 4096 };
    expect(await doctor(model, { MY_KEY: 'the-right-key' })).toEqual({ exit: 0, version: '(llama.cpp)' });
    expect(await doctor(model, { MY_KEY: 'a-wrong-key' })).toMatchObject({
      exit: 1,
      problem: expect.stringContaining('check MY_KEY'),
    });
  });

  it('has slots with a small context', async () => {
    expect(await doctor({ baseUrl: server.baseUrl, apiKeyEnv: 'MY_KEY' }, { MY_KEY: 'the-right-key' })).toMatchObject({
      exit: 0,
      warning: expect.stringContaining('4096 tokens'),
    });
  });
});
