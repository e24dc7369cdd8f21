import { describe, expect, it } from 'vitest';
import { unlessAborted } from '../../../src/util/abort.js';
import { call, collect, never, openRuntime, provider, setUp, temporaryFolder } from '../../support/runtime.js';
import { gate, parts, untilState } from '../../support/script.js';

const delegating = (table, config) =>
  setUp(typeof table === 'function' ? table : parts(table), { delegate: true, ...config });
const many = (count, prompt) =>
  Array.from({ length: count }, (_, index) => ({ description: `${index}`, prompt: `${prompt} ${index}` }));

describe('a thousand results', () => {
  const idsOf = (text) => text.match(/(?<=subagent_id=\\?")[\w-]+/g) ?? [];
  const quick = provider('quick', async () => ({ output: 'A short answer. '.repeat(5) }), {
    capabilities: { depthLimit: true, sandbox: true },
  });
  const readOn = ({ results }) => (/did not fit/.test(results[0]) ? call('job_output') : 'done');

  it.each([
    ['in the foreground', false, readOn],
    ['as notices', true, 'noted'],
  ])('%s add at most 60,000 characters to a step, and each comes once', async (_, run_in_background, then) => {
    const tasks = many(1000, 'child').map((task) => ({ ...task, provider: 'quick' }));
    const { run, runtime, model } = await delegating({ parent: [call('fan_out', { tasks, run_in_background }), then] });
    runtime.registerProvider(quick);
    expect(await run('parent')).toMatchObject({ stopReason: 'completed' });
    const added = model.requests.map(({ body: { messages } }) =>
      messages
        .slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
        .map(({ content }) => content)
        .join(''),
    );
    expect(Math.max(...added.map(({ length }) => length))).toBeLessThanOrEqual(60_000);
    const heard = idsOf(added.join());
    expect([heard.length, new Set(heard).size]).toEqual([1000, 1000]);
  });
});

describe('a child that ends just as its parent restarts', () => {
  const capabilities = { depthLimit: true, sandbox: true, delegate: true };

  /** The parent starts a background child, and on its first life does `more`. Gives all that it was told of the child. */
  async function acrossRestart(more, isTime) {
    const cwd = temporaryFolder();
    const [ending, told] = [gate(), []];
    const open = async (parent) => {
      const runtime = await openRuntime({ cwd, delegate: true });
      runtime.registerProvider(provider('parent', parent, { capabilities }));
      runtime.registerProvider(
        provider('child', () => ending.opened.then(() => ({ output: 'found' })), { capabilities }),
      );
      return runtime;
    };
    const first = await open(async (turn) => {
      const use = (name, args) => turn.wait(turn.call({ id: name, name, arguments: JSON.stringify(args) }));
      if (turn.prompt !== 'x') return void (await unlessAborted(never, turn.signal));
      await use('subagent', { description: 'c', prompt: 'c', provider: 'child', run_in_background: true });
      await more({ use, turn, end: ending.open });
    });
    const { id } = await first.start('parent', { prompt: 'x' });
    await isTime({ runtime: first, id, end: ending.open });
    await first.suspend();
    ending.open();

    const second = await open(async ({ prompt }) => void told.push(prompt));
    expect(await collect(second.resume())).toMatchObject([{ stopReason: 'completed' }]);
    const inputs = (await second.history(id)).filter(({ type }) => type === 'input');
    return [told.at(-1), JSON.stringify(inputs).match(/<subagent-settled/g)?.length];
  }
  const once = [expect.stringMatching(/<subagent-settled.*found/s), 1];

  // From a child that has not ended yet to a parent that has been woken, one turn of the microtask queue at a time.
  it.each([0, 2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 32, 48])('wakes it once, %i turns before', async (turns) => {
    const isTime = async ({ runtime, id, end }) => {
      await untilState(runtime, id, 'waiting');
      end();
      for (let turn = 0; turn < turns; turn++) await undefined;
    };
    expect(await acrossRestart(() => {}, isTime)).toEqual(once);
  });

  it('wakes it once, if job_output had taken the result but its answer was never stored', async () => {
    const taken = gate();
    const more = async ({ use, turn, end }) => {
      const output = use('job_output', { wait: 'all' });
      end();
      await output;
      taken.open();
      await unlessAborted(never, turn.signal);
    };
    expect(await acrossRestart(more, () => taken.opened)).toEqual(once);
  });
});
