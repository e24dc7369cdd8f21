import { describe, expect, it } from 'vitest';
import { collect } from '../support/runtime.js';
import { APIS, useLlamaCpp } from './support/servers.js';
import { filler, mainJob, outcomes } from './support/suite.js';

describe('llama.cpp, with its default slots in one cache of 8,192 tokens', () => {
  const server = useLlamaCpp('--ctx-size', '8192');

  describe.each(APIS)('%s', (api) => {
    mainJob(server, api);

    it('slows the run down when its cache is full, and fails nobody', async () => {
      const { runtime } = await server.setUp(api, { model: { maxRetries: 0 } });
      const big = Array.from({ length: 12 }, (_, index) => ({ prompt: filler(4500, index) }));
      expect(outcomes(await collect(runtime.fanOut(big)))).toEqual(Array(12).fill('completed: Good morning.'));
    });

    it('has a tool result cut to fit, once it has named its context', async () => {
      const { run } = await server.setUp(api);
      expect(outcomes([await run('#call', { context: { times: 1500 } })])).toEqual(['completed: Looked it up.']);
    });

    it('has a long conversation summarised', async () => {
      const { runtime, run } = await server.setUp(api);
      const results = [await run(filler(2500), { continuable: true })];
      for (const turn of [2, 3, 4])
        results.push(await (await runtime.followup(results[0].id, filler(2500, turn))).result);
      expect(outcomes(results)).toEqual(Array(4).fill('completed: Good morning.'));
      expect(await runtime.history(results[0].id)).toContainEqual(
        expect.objectContaining({ type: 'summary', text: 'Good morning.' }),
      );
    });

    it('says so when the window fills in mid-reply', async () => {
      const { run } = await server.setUp(api);
      expect(await run(`${filler(5500)} #endless`)).toMatchObject({
        stopReason: 'max-tokens',
        diagnostic: expect.stringContaining('context window filled up'),
      });
    });
  });
});
