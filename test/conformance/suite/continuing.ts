import { expect, test } from 'vitest';
import { open, stage, stall } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function continuing(subject: Subject) {
  test('an interrupt ends only the turn, and follow-ups find the conversation, after a restart too', async () => {
    const usage = { input: 9000, output: 3 };
    const { runtime, model, config, streamed } = await stage(subject, [
      stall('Thinking of quinces'),
      'Second answer.',
      { text: 'Third answer.', usage },
    ]);
    const thinking = streamed('quinces');
    const child = await runtime.startContinuable('subject', { prompt: 'First message.', persona: 'You are Ptolemy.' });
    await thinking;
    await runtime.interrupt(child.id);
    expect(await child.result).toMatchObject({ stopReason: 'aborted', output: 'Thinking of quinces' });

    const second = await runtime.followup(child.id, 'Second message.');
    expect(await second.result).toMatchObject({
      stopReason: 'completed',
      diagnostic: null,
      output: 'Second answer.',
      turn: 2,
    });
    expect(model.requests[1]?.raw).toContain('First message.');
    await runtime.close();

    const third = await (await (await open(config)).followup(child.id, 'Third message.')).result;
    expect(third).toMatchObject({ stopReason: 'completed', output: 'Third answer.' });
    expect(third.usage).toMatchObject({ steps: 1, inputTokens: usage.input, outputTokens: usage.output });
    expect(model.requests[2]?.raw).toMatch(/Second message\..*Second answer\..*Third message\./s);
    expect(model.requests[2]?.raw).toContain('You are Ptolemy.');
    expect(model.requests[2]?.raw).not.toContain('An earlier message');
  });

  test('a one-shot task can be revised, after a restart too', async () => {
    const { run, runtime, model, config } = await stage(subject, ['First answer.', 'Second answer.']);
    const { id } = await run();
    await runtime.close();
    const revised = await (await (await open(config)).revise(id, 'Do it better.')).result;
    expect(revised).toMatchObject({ stopReason: 'completed', output: 'Second answer.', turn: 2 });
    expect(model.requests[1]?.raw).toMatch(/Do the task\..*First answer\..*Do it better\./s);
  });

  test('a failed check goes back into the same conversation', async () => {
    const { run, model } = await stage(subject, ['Forty-one.', 'Forty-two.']);
    const result = await run({ check: 'grep -q two || { echo Add one.; false; }' });
    expect(result).toMatchObject({ stopReason: 'completed', output: 'Forty-two.', check: { passed: true, rounds: 2 } });
    expect(model.requests[1]?.raw).toMatch(/Do the task\..*Forty-one\..*Add one\./s);
  });

  test('a suspended child is carried on by resume, with the steps that it had finished', async () => {
    const { start, runtime, model, config } = await stage(subject, ({ cwd }) => [
      { calls: [subject.read(`${cwd}/notes.txt`)] },
      stall(),
      'Finished.',
    ]);
    const child = await start();
    await model.request(1);
    await runtime.suspend();

    const results = [];
    for await (const result of (await open(config)).resume(child.run)) results.push(result);
    expect(results).toMatchObject([{ id: child.id, stopReason: 'completed', output: 'Finished.' }]);
    expect(model.requests[2]?.raw).toContain('the word is marmalade');
  });
}
