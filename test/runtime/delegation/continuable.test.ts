import { expect, it } from 'vitest';
import { z } from 'zod';
import { call, event, FAULTY_TOOLS, never, openRuntime, setUp } from '../../support/runtime.js';
import { calls, eventually, gate, idsIn, parts, recite, subagent, untilState } from '../../support/script.js';

const output = async (turn) => (await (await turn).result).output;
const countTurns = ({ prompt, step }) =>
  prompt === 'hang' ? { text: 'so far', then: 'hang' } : `${prompt} after ${step}`;
const streaming = (runtime) => event(runtime, 'subagent/progress', ({ text }) => text === 'so far');

it('takes messages first in, first out, each as a turn with a result and a pair of events', async () => {
  const { runtime } = await setUp(countTurns);
  const seen = [];
  for (const name of ['subagent/start', 'subagent/end']) runtime.on(name, () => seen.push(name));
  const first = await runtime.startContinuable('spawn', { prompt: 'a', budget: { maxSteps: 1 } });
  const turns = [first, ...['b', 'c', 'd'].map((message) => runtime.followup(first.childId, message))];
  expect(await Promise.all(turns.map(output))).toEqual(['a after 0', 'b after 1', 'c after 2', 'd after 3']);
  expect(seen).toEqual(Array(4).fill(['subagent/start', 'subagent/end']).flat());
  expect(await (await turns[3]).result).toMatchObject({ turn: 4, usage: { steps: 1 } });
});

it('counts tokens for life, across a restart', async () => {
  const { runtime, config } = await setUp(() => ({ text: 'ok', usage: { input: 1500, output: 100 } }));
  const { childId, result } = await runtime.startContinuable('spawn', { prompt: 'x', budget: { tokens: 3300 } });
  await result;
  await output(runtime.followup(childId, 'x'));
  await runtime.close();
  expect(await (await (await openRuntime(config)).followup(childId, 'x')).result).toMatchObject({
    stopReason: 'token-budget',
  });
});

it('keeps queued messages after an interrupt, until the next send', async () => {
  const { runtime, model } = await setUp(countTurns);
  const streamed = streaming(runtime);
  const { childId, result } = await runtime.startContinuable('spawn', { prompt: 'hang' });
  const queued = await runtime.followup(childId, 'queued');
  await streamed;
  await runtime.interrupt(childId);
  expect(await result).toMatchObject({ stopReason: 'aborted', output: 'so far' });
  await runtime.idle();
  await runtime.interrupt(childId);
  expect(model.requests).toHaveLength(1);
  expect(await Promise.all([queued, runtime.followup(childId, 'next')].map(output))).toEqual([
    'queued after 1',
    'next after 2',
  ]);
});

it('is ended for good by a kill, as a one-shot child is by an interrupt', async () => {
  const { runtime } = await setUp(countTurns);
  const continuable = await runtime.startContinuable('spawn', { prompt: 'hang' });
  const oneShot = await runtime.start('spawn', { prompt: 'hang' });
  const queued = await runtime.followup(continuable.id, 'never read');
  await Promise.all([runtime.kill(continuable.id), runtime.interrupt(oneShot.id)]);
  for (const { result } of [continuable, oneShot, queued])
    expect(await result).toMatchObject({ stopReason: 'aborted' });
  for (const { id } of [continuable, oneShot])
    await expect(runtime.followup(id, 'x')).rejects.toMatchObject({ code: 'NOT_RESUMABLE' });
  await expect(runtime.followup('nobody', 'x')).rejects.toMatchObject({ code: 'INVALID_REQUEST' });
});

it('is loaded cold with the persona, tools, model and policy that it was created with', async () => {
  const { runtime, config, model } = await setUp(
    ({ step, results }) => (step === 1 ? call('meet') : (results[0] ?? 'first')),
    { tools: [FAULTY_TOOLS] },
  );
  const { childId, result } = await runtime.startContinuable('spawn', {
    prompt: 'x',
    persona: 'A pirate.',
    toolFilter: { deny: ['grep'] },
  });
  await result;
  await runtime.close();
  const other = await openRuntime({
    cwd: config.cwd,
    sandbox: 'full-access',
    models: { default: { ...config.models.default, model: 'other' } },
  });
  expect(await output(other.followup(childId, 'again'))).toBe('met');
  const [first, second] = model.requests.map(({ body, system }) => [body.model, body.tools, system]);
  expect(second).toEqual(first);
});

it('has one activation however many runtimes send to it, and reads each message once, in order', async () => {
  const { runtime, config, model } = await setUp(({ prompt }) => prompt);
  const { childId, result } = await runtime.startContinuable('spawn', { prompt: 'start' });
  await result;
  await runtime.close();
  const senders = await Promise.all(['a', 'b', 'c'].map(async (name) => ({ name, sender: await openRuntime(config) })));
  const owners = new Set();
  for (const { name, sender } of senders) sender.on('subagent/start', () => owners.add(name));
  const sent = senders.flatMap(({ name, sender }) =>
    [1, 2, 3].map((count) => [`${name}${count}`, sender.followup(childId, `${name}${count}`)]),
  );
  for (const [message, turn] of sent) expect(await output(turn)).toBe(message);
  const prompts = model.requests.slice(1).map(({ prompt }) => prompt);
  for (const { name } of senders)
    expect(prompts.filter((prompt) => prompt[0] === name)).toEqual([1, 2, 3].map((count) => name + count));
  expect(owners.size).toBe(1);
});

it("gets a message's result from the next owner, if the first is suspended in mid-turn", async () => {
  let tries = 0;
  const { runtime, config } = await setUp(({ prompt }) =>
    prompt === 'again' && tries++ === 0 ? { text: 'so far', then: 'hang' } : 'whole',
  );
  const { childId } = await runtime.startContinuable('spawn', { prompt: 'x' });
  const streamed = streaming(runtime);
  const turn = await (await openRuntime(config)).followup(childId, 'again');
  await streamed;
  await runtime.suspend();
  expect(await turn.result).toMatchObject({ stopReason: 'completed', output: 'whole', turn: 2 });
});

it('can be given turns by its parent, which hears of each', async () => {
  const { run, requestsOf } = await setUp(
    parts({
      parent: [
        calls(subagent('child', { continuable: true })),
        (request) =>
          calls(
            ...['two', 'three'].map((message) => ({
              name: 'send_message',
              args: { subagent_id: idsIn(request)[0], message },
            })),
          ),
        'waiting',
      ],
    }),
    { delegate: true },
  );
  await run('parent');
  expect(
    requestsOf('parent')
      .at(-1)
      .raw.match(/(child|two|three) done/g),
  ).toEqual(['child done', 'two done', 'three done']);
});

it('is woken by a message while it waits for its children', async () => {
  const release = gate();
  const { runtime, requestsOf } = await setUp(
    parts({
      parent: [
        calls(subagent('child', { run_in_background: true })),
        'waiting',
        () => release.open() ?? 'noted',
        'all done',
      ],
      child: [release.step('ok')],
    }),
    { delegate: true },
  );
  const first = await runtime.startContinuable('spawn', { prompt: 'parent' });
  await untilState(runtime, first.id, 'waiting');
  expect(await Promise.all([first, runtime.followup(first.id, 'any news?')].map(output))).toEqual([
    'all done',
    'all done',
  ]);
  expect(requestsOf('parent')[2].prompt).toBe('any news?');
});

it('when interrupted loses its foreground children, keeps its background ones, and is woken once by their notice', async () => {
  const release = gate();
  const { runtime, requestsOf } = await setUp(
    parts({
      parent: [calls(subagent('kept', { run_in_background: true }), subagent('lost')), recite],
      kept: [release.step('survived')],
      lost: [() => never],
    }),
    { delegate: true },
  );
  const { id, result } = await runtime.startContinuable('spawn', { prompt: 'parent' });
  await eventually(() => expect([requestsOf('kept').length, requestsOf('lost').length]).toEqual([1, 1]));
  await runtime.interrupt(id);
  await result;
  expect((await runtime.listChildren(id)).map(({ state }) => state)).toEqual(['running', 'ended']);
  const woken = event(runtime, 'subagent/end', (ended) => ended.id === id);
  release.open();
  expect((await woken).result).toMatchObject({ turn: 2, output: expect.stringMatching(/subagent-settled.*survived/s) });
  await runtime.idle();
  expect(requestsOf('parent')).toHaveLength(2);
});

it("keeps its zod schema's transforms for later turns, although it was unloaded between them", async () => {
  const { runtime } = await setUp(() => call('structured_output', { word: 'a' }));
  const outputSchema = z.object({ word: z.string().transform((word) => word.toUpperCase()) });
  const { childId, result } = await runtime.startContinuable('spawn', { prompt: 'x', outputSchema });
  await result;
  await runtime.idle();
  expect((await (await runtime.followup(childId, 'again')).result).structured).toEqual({ word: 'A' });
});
