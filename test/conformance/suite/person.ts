import { expect, test } from 'vitest';
import { event } from '../../support/runtime.js';
import { gate } from '../../support/script.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function person(subject: Subject) {
  const served = subject.deploy ? undefined : subject.served;
  const isOurs = ['spawn', 'fork'].includes(subject.name);

  test(served ? 'it asks the user, and gets the answer' : 'a task that may ask is refused', async () => {
    const asks = {
      calls: [
        {
          name: served?.(subject.name === 'gemini' ? 'ask_user_question' : 'ask_user') ?? '',
          args: { question: 'Which fruit?' },
        },
      ],
    };
    const own = await stage(subject, [asks, 'Thanks.'], { ask: true, env: subject.toDelegate });
    if (!served) return expect(own.start()).rejects.toMatchObject({ code: 'UNSUPPORTED_CAPABILITY' });
    const asked = event(own.runtime, 'subagent/question');
    const child = await own.start();
    const { question } = await Promise.race([
      asked,
      child.result.then((result) => expect.fail(JSON.stringify([result, own.model.requests.at(-1)?.results]))),
    ]);
    expect((await own.runtime.status(child.run)).awaiting).toEqual({ answer: 1 });
    await own.runtime.answer(question.id, 'Quince');
    expect(await child.result).toMatchObject({ stopReason: 'completed', output: 'Thanks.' });
    expect(own.model.requests[1]?.results.join()).toContain('Quince');
  });

  if (!isOurs) {
    test('a task whose calls need approval is refused', async () => {
      const { start } = await stage(subject, [], { approve: ['bash'] });
      await expect(start()).rejects.toMatchObject({ code: 'UNSUPPORTED_CAPABILITY' });
    });
  }

  test(`it is corrected ${subject.lacks?.includes('steering') ? 'once it has answered' : 'before its next call'}`, async () => {
    const held = gate();
    const answers = ({ cwd }) => [
      { calls: [subject.read(`${cwd}/missing.txt`)], until: held.opened },
      ...Array(2).fill(({ raw }) => (raw.includes('Use metric.') ? 'Metres.' : 'Feet.')),
    ];
    const { start, model, runtime } = await stage(subject, answers);
    const child = await start();
    await model.request(0);
    expect(await runtime.tell(child.run, 'Use metric.')).toEqual({ told: 1, ended: 0, missed: 0 });
    held.open();
    expect(await child.result).toMatchObject({ stopReason: 'completed', output: 'Metres.', told: ['Use metric.'] });
    expect(model.requests).toHaveLength(subject.lacks?.includes('steering') ? 3 : 2);
  });
}
