import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Conversation, conversationOf } from '../../../../src/contract/conversation.js';
import { textBlocks } from '../../../../src/contract/message.js';
import { Context } from '../../../../workers/host/steps/context.js';
import { call, collect, setUp } from '../../../support/runtime.js';

const WINDOW = 8000;
const WORDINGS = {
  named: `This model's maximum context length is ${WINDOW} tokens`,
  unnamed: 'context_length_exceeded',
};
const isSummary = ({ system }) => system.includes('summarise');

describe.each([
  ['the config', { contextWindow: WINDOW }, WORDINGS.named],
  ['the backend', {}, WORDINGS.named],
  ['nobody', {}, WORDINGS.unnamed],
])('a full context, whose size %s gives', (_, settings, error) => {
  const start = (script, config = {}) =>
    setUp((request) => (request.raw.length > WINDOW * 4 ? { status: 400, error } : script(request)), {
      model: settings,
      ...config,
    });

  it("has the last step's results cut to fit, and the log keeps them whole", async () => {
    const reads = ['a', 'b', 'small'].map((path) => ({ name: 'read_file', args: { path } }));
    const long = `START\n${'a line of text\n'.repeat(1900)}END\n`;
    const { run, runtime, model } = await start(({ step }) => (step ? 'done' : { calls: reads }), {
      files: { a: long, b: long, small: 'whole' },
    });
    const { id, stopReason } = await run('x');
    expect(stopReason).toBe('completed');
    const cut = expect.stringMatching(/START.{3000,}cut to fit.*END/s);
    expect(model.requests.at(-1).results).toEqual([cut, cut, '1\twhole']);
    expect(JSON.stringify(await runtime.history(id))).not.toContain('cut to fit');
  });

  it('loses what the model wrote earlier, but not where it wrote it', async () => {
    const write = (step) => call('write_file', { path: `page${step}.md`, content: 'text '.repeat(1500) });
    const { run, model } = await start(({ step }) => (step < 12 ? write(step) : 'done'), {
      sandbox: 'workspace-write',
    });
    expect(await run('x')).toMatchObject({ stopReason: 'completed', usage: { steps: 13 } });
    expect(model.requests.at(-1).raw).toMatch(/page0\.md\\",\\"content\\":\\"\[The tool got/);
  });

  it('is summarised when that is not enough, in a step that is paid for and logged', async () => {
    let steps = 0;
    const { run, runtime, model } = await start((request) => {
      if (isSummary(request)) return 'THE GIST';
      return ++steps > 12 ? 'done' : { text: 'a thought '.repeat(500), ...call('glob', { pattern: `*.${steps}` }) };
    });
    const { id, output, usage } = await run('The whole task.');
    const summaries = model.requests.filter(isSummary);
    expect([output, usage.steps]).toEqual(['done', 13 + summaries.length]);
    expect(summaries[0]).toMatchObject({ tools: [], prompt: expect.stringContaining('Agent called glob') });
    expect(model.requests.at(-1)).toMatchObject({
      firstPrompt: 'The whole task.',
      prompt: expect.stringContaining('THE GIST'),
    });

    const events = await runtime.history(id);
    const { messages } = await conversationOf({ events: () => events }, id);
    expect(messages.filter(({ role }) => role === 'assistant')).toHaveLength(model.requests.at(-1).step + 1);
  });

  it('has an inherited history that is several windows long summarised part by part', async () => {
    const history = Array.from({ length: 20 }, (_, n) => ({
      role: n % 2 ? 'assistant' : 'user',
      content: `FACT${n}. ${'word '.repeat(1000)}`,
    }));
    const { run, model } = await start((request) =>
      isSummary(request) ? request.prompt.match(/FACT\d+\./g).join(' ') : request.firstPrompt,
    );
    const { output } = await run({ prompt: 'The whole task.', history });
    expect(output.match(/FACT\d+/g)).toHaveLength(20);
    expect(model.requests.at(-1).prompt).toBe('The whole task.');
  });

  it('never loses a word of the task', async () => {
    const { run, model } = await start(() => 'done');
    expect(await run('word '.repeat(WINDOW))).toMatchObject({ stopReason: 'max-tokens' });
    expect(model.requests).toHaveLength(1);
  });
});

it('a restart after a summary starts from the task alone', async () => {
  const { runtime, model } = await setUp(
    (request) =>
      isSummary(request)
        ? 'THE GIST'
        : { text: 'a thought '.repeat(900), ...call('glob', { pattern: `*.${request.step}` }) },
    { model: { contextWindow: WINDOW } },
  );
  const { run } = await runtime.submit([{ prompt: 'x', budget: { maxSteps: 7 } }]);
  await collect(runtime.resume(run));
  const made = model.requests.length;
  expect(model.requests.some(({ raw }) => raw.includes('<summary>'))).toBe(true);
  await collect(runtime.resume(run, { retry: ['max-steps'], restart: true }));
  expect(model.requests[made].raw).toBe(model.requests[0].raw);
});

it('making room always ends, keeps the task, and leaves each call with its result', () => {
  const size = fc.oneof(fc.nat(100), fc.nat(60_000));
  const step = fc.record({ text: size, args: size, results: fc.array(size, { maxLength: 3 }), input: fc.option(size) });
  const property = fc.property(
    fc.array(step, { maxLength: 12 }),
    size,
    fc.integer({ min: 2000, max: 40_000 }),
    (steps, taskSize, window) => {
      const conversation = new Conversation();
      const task = textBlocks(`TASK${'t'.repeat(taskSize)}`);
      conversation.apply({ type: 'input', content: task });
      for (const { text, args, results, input } of steps) {
        const calls = results.map((_, n) => ({
          type: 'tool-call',
          id: `c${n}`,
          name: 'w',
          arguments: JSON.stringify({ a: 'a'.repeat(args) }),
        }));
        conversation.addReply([...textBlocks('s'.repeat(text)), ...calls]);
        for (const [n, length] of results.entries())
          conversation.addResult({ callId: `c${n}`, name: 'w', content: '🌱'.repeat(length / 2) });
        if (input !== null || calls.length === 0) conversation.addInput(textBlocks('i'.repeat(input ?? 1)));
      }
      const context = new Context(conversation, 100, { window });
      for (let remedy = context.remedy(), rounds = 0; remedy; remedy = context.remedy()) {
        expect(++rounds).toBeLessThan(12);
        const event = remedy.shortening
          ? { type: 'shortened', ...remedy.shortening }
          : { type: 'summary', text: 's', replaces: remedy.summarise };
        context.change(() => conversation.apply(event));
      }
      const { messages, data } = conversation;
      expect(messages[data.task].content).toBe(task);
      if (taskSize / 4 < window * 0.6) expect(context.tokens).toBeLessThan(window);
      for (const [index, { role, content }] of messages.entries()) {
        if (role !== 'tool') continue;
        expect(content.map(({ callId }) => callId)).toEqual(messages[index - 1].content.flatMap(({ id }) => id ?? []));
        expect(content.every((result) => result.content.isWellFormed())).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});
