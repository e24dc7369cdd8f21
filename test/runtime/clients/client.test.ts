import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { sizeOf } from '../../../src/runtime/served-tools/render.js';
import { event, openRuntime, provider, temporaryFolder } from '../../support/runtime.js';
import { eventually, gate } from '../../support/script.js';

/** A runtime whose children answer with their prompt. One that starts with "hold" waits for `release`. */
async function scene(config = {}, options = {}) {
  const cwd = config.cwd ?? temporaryFolder();
  const runtime = await openRuntime({ cwd, defaultProvider: 'echo', ...config });
  const held = gate();
  const start = async ({ prompt, signal, call }) => {
    const [, delivery] = /^hold (quiet|wakeup)/.exec(prompt) ?? [];
    if (delivery) await call({ id: 'r', name: 'report', arguments: JSON.stringify({ message: 'halfway', delivery }) });
    if (prompt.startsWith('hold')) await Promise.race([held.opened, new Promise((end) => (signal.onabort = end))]);
    return { output: prompt };
  };
  const capabilities = { delegate: true, sandbox: true, depthLimit: true };
  runtime.registerProvider(provider('echo', start, { capabilities, prepareContinuable() {} }));
  const client = await runtime.attach({ adopts: true, ...options });
  const background = async (prompt, more = {}) =>
    JSON.parse((await client.call('subagent', task(prompt, { run_in_background: true, ...more }))).content).subagent_id;
  return { cwd, runtime, client, background, release: held.open };
}

const task = (prompt, more = {}) => ({ description: prompt.slice(0, 20), prompt, ...more });
const whole = ({ content, news = '' }) => `${content}\n${news}`;
const settledIn = (text) =>
  [...text.matchAll(/<subagent-(?:result|settled) subagent_id="([\w-]+)"/g)].map(([, id]) => id);

describe("a client's tools", () => {
  it('offer only providers that can run, never a fork, and promise no wake-up', async () => {
    vi.stubEnv('PATH', temporaryFolder());
    const subagentOf = async (config) => (await scene(config)).client.tools()[0];
    expect((await subagentOf({})).parameters.properties.provider.enum).toEqual(['echo']);
    const tool = await subagentOf({ models: { default: { model: 'm' } } });
    expect(tool.parameters.properties.provider.enum).toEqual(['spawn', 'echo']);
    expect(tool.description).toContain('nothing will wake you');
  });

  it('leave nothing on disk until one is called', async () => {
    const { client, cwd } = await scene();
    client.tools();
    expect(existsSync(join(cwd, '.offshoot'))).toBe(false);
  });

  it('refuse bad input as a tool error of bounded size', async () => {
    const { client } = await scene({}, { maxResultBytes: 4000 });
    for (const [name, args] of [
      ['report', {}],
      ['subagent', 'text'],
      ['job_kill', { subagent_id: 'é'.repeat(50_000) }],
      ['fan_out', { tasks: Array.from({ length: 900 }, (_, n) => task('x', { provider: `p${n}` })) }],
    ]) {
      const { content, isError } = await client.call(name, args);
      expect([isError, sizeOf(content) <= 4000]).toEqual([true, true]);
    }
  });
});

describe('a call that waits', () => {
  it('hands back ids when its patience ends, and the children go on', async () => {
    const { client, release } = await scene();
    const first = await client.call('fan_out', { tasks: [task('hold a'), task('hold b')] }, { patienceMs: 1 });
    expect(first).toMatchObject({ isError: false, news: expect.stringContaining('Still running: 2') });
    expect(first.content.match(/<subagent-progress subagent_id/g)).toHaveLength(2);
    release();
    const second = await client.call('job_output', { wait: 'all' });
    expect([settledIn(second.content).length, second.news]).toEqual([2, undefined]);
    expect((await client.call('job_output', {})).content).toContain('seen every result');
  });

  it('kills only its own foreground children when it is cancelled, and takes no mail', async () => {
    const { client, runtime, background } = await scene();
    await background('hold on');
    const cancel = new AbortController();
    const started = event(runtime, 'subagent/start', ({ label }) => label === 'hold this');
    const call = client.call('fan_out', { tasks: [task('quick'), task('hold this')] }, { signal: cancel.signal });
    await Promise.all([started, event(runtime, 'subagent/end')]);
    const killed = event(runtime, 'subagent/end');
    cancel.abort();
    await Promise.all([call, killed]);
    const { content, news } = await client.call('list_agents', {});
    expect(JSON.parse(content).agents.map(({ stop_reason }) => stop_reason)).toEqual([null, 'completed', 'aborted']);
    expect(settledIn(news)).toHaveLength(2);
  });

  it('leaves its children running and unread when nobody will read its reply', async () => {
    const { client, runtime, release } = await scene();
    const lost = new AbortController();
    const call = client.call('subagent', task('hold'), { lost: lost.signal });
    await event(runtime, 'subagent/start');
    lost.abort();
    await call;
    release();
    expect((await client.call('job_output', { wait: 'all' })).content).toContain('stop_reason="completed"');
  });

  it("keeps its children's results from a call beside it", async () => {
    const { client, runtime, release } = await scene();
    const call = client.call('fan_out', { tasks: [task('quick'), task('hold')] });
    await event(runtime, 'subagent/end');
    expect((await client.call('list_agents', {})).news).toBeUndefined();
    release();
    expect(settledIn(whole(await call))).toHaveLength(2);
  });

  it('ends for a wakeup report', async () => {
    const { client } = await scene({ concurrency: 1 });
    const first = await client.call('subagent', task('hold wakeup', { run_in_background: true }));
    const reply = first.news ? first : await client.call('job_output', { wait: 'all' });
    expect(reply.news).toMatch(/<subagent-report .*\nhalfway\n/);
  });
});

describe('news', () => {
  it('rides on the next reply, once, with a report before its notice', async () => {
    const { client, runtime, release } = await scene();
    const ended = event(runtime, 'subagent/end');
    const first = await client.call('subagent', task('hold quiet', { run_in_background: true }));
    release();
    await ended;
    const second = await client.call('list_agents', {});
    expect(`${first.news}${second.news}`.match(/<subagent-\w+/g)).toEqual(['<subagent-report', '<subagent-settled']);
    expect((await client.call('list_agents', {})).news).toBeUndefined();
  });

  it('gives every result exactly once, in replies that fit, whatever the fan-out', async () => {
    const { runtime } = await scene();
    const text = fc.tuple(fc.constantFrom('a', '"\n', '漢', '😀'), fc.constantFrom(1, 300, 9000));
    const cases = [text, fc.constantFrom(1, 7, 60), fc.integer({ min: 4000, max: 40_000 }), fc.boolean()] as const;
    await fc.assert(
      fc.asyncProperty(...cases, async ([unit, times], count, maxResultBytes, run_in_background) => {
        const client = await runtime.attach({ maxResultBytes });
        const tasks = Array.from({ length: count }, () => ({ description: 'd', prompt: unit.repeat(times) }));
        const seen = [];
        let reply = await client.call('fan_out', { tasks, run_in_background });
        for (; !whole(reply).includes('seen every result'); reply = await client.call('job_output', { wait: 'all' })) {
          expect(sizeOf(whole(reply))).toBeLessThanOrEqual(maxResultBytes);
          seen.push(...settledIn(whole(reply)));
        }
        expect(seen.sort()).toEqual((await runtime.listChildren(client.id)).map(({ id }) => id).sort());
      }),
      { seed: 7, numRuns: 25, examples: [[['a', 1], 1000, 10_000, true]] },
    );
  });

  it('lets a long result be read whole, page by page', async () => {
    const { client } = await scene({}, { maxResultBytes: 4000 });
    const prompt = Array.from({ length: 3000 }, (_, n) => `${n}😀`).join('');
    let { content } = await client.call('subagent', { description: 'long', prompt });
    const subagent_ids = settledIn(content);
    let text = content.split('\n')[1];
    while (content.includes('Read on')) {
      ({ content } = await client.call('job_output', {
        subagent_ids,
        offset: Number(/offset (\d+)/.exec(content)[1]),
      }));
      text += content.split('\n')[1];
    }
    expect(text).toBe(prompt);
  });
});

describe('a long-lived client', () => {
  const many = (count) => ({ tasks: Array.from({ length: count }, () => task('x')) });

  it('meets the default cap on children only at a stretch, and a cap that was set for good', async () => {
    const { client, runtime } = await scene();
    await client.call('fan_out', many(1000));
    expect(await client.call('subagent', task('more'))).toMatchObject({ isError: false });

    const capped = await runtime.attach({ budget: { children: 2 } });
    await capped.call('fan_out', many(2));
    expect((await capped.call('subagent', task('more'))).content).toContain('runBudget.children');
  });

  it('goes on in a new run after its run is killed', async () => {
    const { client, runtime, background } = await scene();
    await background('hold');
    const { run } = client;
    await runtime.kill(run);
    expect((await client.call('subagent', task('again'))).content).toContain('stop_reason="completed"');
    expect(client.run).not.toBe(run);
  });

  it('kills its children when it is closed', async () => {
    const { client, runtime, background } = await scene();
    await background('hold');
    await client.close();
    expect(await runtime.listChildren(client.id)).toMatchObject([{ stopReason: 'aborted' }]);
    expect(await client.call('subagent', task('x'))).toEqual({ content: 'This client is closed.', isError: true });
  });
});

describe("an earlier client's children", () => {
  const states = async (client) =>
    JSON.parse((await client.call('list_agents', {})).content).agents.map(({ label, state }) => `${label}: ${state}`);

  async function earlier(config = {}) {
    const first = await scene(config);
    await first.client.call('subagent', task('read'));
    const talker = await first.background('talker', { continuable: true });
    await first.client.call('job_output', { wait: 'all' });
    return { ...first, talker, held: await first.background('hold') };
  }

  it('are found by the next client, and go on only when it asks', async () => {
    const { cwd, runtime, held, talker } = await earlier();
    await runtime.suspend();
    const { client, release } = await scene({ cwd });
    release();
    expect((await client.call('subagent', task('own'))).news).toContain('Suspended by an earlier connection: 1');
    expect(await states(client)).toEqual(['talker: idle', 'hold: suspended', 'own: ended']);

    const done = await client.call('job_output', { subagent_ids: [held], wait: 'all' });
    expect(done.content).toContain('stop_reason="completed"');
    const sent = await client.call('send_message', { subagent_id: talker, message: 'second turn' });
    expect(whole(sent) + whole(await client.call('job_output', { wait: 'all' }))).toContain('second turn');
  });

  it('can be killed without being run', async () => {
    const { cwd, runtime, held } = await earlier();
    await runtime.suspend();
    const { client } = await scene({ cwd });
    await client.call('job_kill', { subagent_id: held });
    await eventually(async () => expect(await states(client)).toContain('hold: ended'));
  });

  it('stay with it while it lives', async () => {
    const { cwd, held } = await earlier();
    const { client } = await scene({ cwd });
    expect(await states(client)).toEqual([]);
    expect((await client.call('job_kill', { subagent_id: held })).content).toContain('another connection');
  });

  it('are kept from a client with a narrower sandbox, another label, or no wish for them', async () => {
    const { cwd, runtime, held } = await earlier({ sandbox: 'workspace-write' });
    await runtime.suspend();
    for (const [sandbox, options, why] of [
      ['read-only', {}, 'wider than yours'],
      ['workspace-write', { label: 'other' }, 'not one of your subagents'],
      ['workspace-write', { adopts: false }, 'not one of your subagents'],
    ]) {
      const { client } = await scene({ cwd, sandbox }, options);
      expect(await states(client)).toEqual([]);
      expect((await client.call('job_output', { subagent_ids: [held] })).content).toContain(why);
    }
  });
});
