import { describe, expect, it } from 'vitest';
import { collect, tasks } from '../support/runtime.js';
import { APIS, useOllama } from './support/servers.js';
import { filler, mainJob, outcomes } from './support/suite.js';

const CUT = { stopReason: 'max-tokens', diagnostic: expect.stringContaining('OLLAMA_CONTEXT_LENGTH') };

describe('Ollama, with its default context of 4,096 tokens', () => {
  const server = useOllama();

  describe.each(APIS)('%s', (api) => {
    mainJob(server, api);

    it('is caught when it cuts a prompt, even by a little, or a tool result', async () => {
      const { run } = await server.setUp(api);
      expect(await run(filler(4000))).toMatchObject(CUT);
      expect(await run('#call', { context: { times: 1500 } })).toMatchObject(CUT);
    });

    it('is caught when it drops the task to make room for a tool result', async () => {
      const { run } = await server.setUp(api);
      expect(await run(`${filler(1800)} #call`, { context: { times: 60 } })).toMatchObject({
        ...CUT,
        usage: { steps: 1 },
      });
    });
  });
});

describe('Ollama, with a queue that is too short for the run', () => {
  const server = useOllama({ OLLAMA_MAX_QUEUE: '2' });

  it.each(APIS)('slows the run down and fails nobody: %s', async (api) => {
    const { runtime } = await server.setUp(api, { model: { maxRetries: 0 } });
    expect(outcomes(await collect(runtime.fanOut(tasks(32))))).toEqual(Array(32).fill('completed: Good morning.'));
  });
});
