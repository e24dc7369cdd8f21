import { expect, it, onTestFinished, vi } from 'vitest';
import { openRuntime, provider, temporaryFolder } from '../../support/runtime.js';

it('reads a long log back in pieces, so that the event loop keeps turning, and loads it only once', async () => {
  const cwd = temporaryFolder();
  const heard = [];
  const open = async () => {
    const runtime = await openRuntime({ cwd });
    const start = async ({ prompt, report, conversation }) => {
      if (prompt !== 'first') return void heard.push([prompt, (await conversation()).messages.length]);
      for (let id = 0; id < 1000; id++) {
        report({ type: 'tool-call', id: `${id}`, name: 'read', arguments: '{}' });
        report({ type: 'tool-result', result: { callId: `${id}`, name: 'read', content: 'x'.repeat(5000) } });
      }
    };
    runtime.registerProvider(provider('mine', start, { prepareContinuable() {} }));
    return runtime;
  };
  const first = await open();
  const { id, result } = await first.startContinuable('mine', { prompt: 'first' });
  await result;
  await first.close();

  const later = await open();
  const parse = JSON.parse;
  const parsedInTurn = [0];
  vi.spyOn(JSON, 'parse').mockImplementation((text) => {
    parsedInTurn[parsedInTurn.length - 1] += text.length;
    return parse(text);
  });
  let ticking = setImmediate(function tick() {
    parsedInTurn.push(0);
    ticking = setImmediate(tick);
  });
  onTestFinished(() => vi.restoreAllMocks() && clearImmediate(ticking));

  const [, turn] = await Promise.all([later.interrupt(id), later.followup(id, 'second')]);
  expect([(await turn.result).turn, heard]).toEqual([2, [['second', 2002]]]);
  expect((await later.history(id)).length).toBeGreaterThan(2000);
  expect(parsedInTurn.reduce((most, chars) => Math.max(most, chars))).toSatisfy((most) => most > 0 && most < 1e6);
});
