import { join } from 'node:path';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { expect, test } from 'vitest';
import { instrument } from '../../../src/frontends/telemetry/index.js';
import { processesWith } from '../../support/processes.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function turns(subject: Subject) {
  test('completes with its last answer, its usage and its history', async () => {
    const { run, model, runtime } = await stage(subject, ({ cwd }) => [
      { text: 'Let me look.', calls: [subject.read(join(cwd, 'notes.txt'))], usage: { input: 7000, output: 20 } },
      { chunks: ['It is ', 'marmalade.'], usage: { input: 7100, output: 5, cached: 6000 } },
    ]);
    const result = await run();
    expect(result).toMatchObject({ stopReason: 'completed', output: 'It is marmalade.', diagnostic: null });
    expect(model.requests).toHaveLength(2);
    expect(model.requests[1]?.results.join()).toContain('the word is marmalade');

    const estimated = subject.lacks?.includes('live-usage') ?? false;
    expect(result.usage).toMatchObject({ steps: 2, inputTokens: 14_100, outputTokens: 25, estimated });
    expect(result.usage.cost).toBeCloseTo(14.15);
    const history = await runtime.history(result.id);
    const replies = history.flatMap((event) => (event.type === 'reply' ? event.content : []));
    expect(replies).toMatchObject([{ text: 'Let me look.' }, { type: 'tool-call' }, { text: 'It is marmalade.' }]);
    expect(history.filter(({ type }) => type === 'tool-result')).toHaveLength(1);
  });

  test('has a span for its turn, and under it one for each step and tool call', async () => {
    const { run, runtime } = await stage(subject, ({ cwd }) => [
      { calls: [subject.read(join(cwd, 'notes.txt'))], usage: { input: 7000, output: 20 } },
      { text: 'Done.', usage: { input: 7100, output: 5 } },
    ]);
    const exporter = new InMemorySpanExporter();
    instrument(runtime, {
      tracerProvider: new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
    });
    await run();
    await runtime.close();

    const named = (name: string) => exporter.getFinishedSpans().filter((span) => span.name.startsWith(name));
    const [turns, steps, calls] = [named('invoke_agent'), named('chat'), named('execute_tool')];
    expect([turns, steps, calls].map(({ length }) => length)).toEqual([1, 2, 1]);
    expect([...steps, ...calls].map((span) => span.parentSpanContext?.spanId)).toEqual(
      Array(3).fill(turns[0]?.spanContext().spanId),
    );
    const input = (spans: typeof steps) =>
      spans.reduce((sum, { attributes }) => sum + Number(attributes['gen_ai.usage.input_tokens']), 0);
    expect([input(turns), input(steps)]).toEqual([14_100, 14_100]);
    expect(named('').filter(({ attributes }) => 'error.type' in attributes)).toEqual([]);
  });

  test('a kill ends it in mid-command, and leaves nothing running', async () => {
    const seconds = `300.${process.pid}`;
    const { start, runtime } = await stage(
      subject,
      [{ text: 'Waiting.', calls: [subject.shell(`(env -i setsid sleep ${seconds} &); sleep ${seconds}`)] }],
      { sandbox: 'full-access' },
    );
    let heard = '';
    runtime.on('subagent/progress', (event) => {
      if (event.type === 'text') heard += event.text;
    });
    const child = await start();
    // An agent may start the command before it has sent us the text that came with it.
    await expect.poll(() => heard, { timeout: 200_000 }).toBe('Waiting.');
    await expect.poll(() => processesWith(`sleep\0${seconds}`), { timeout: 200_000 }).toHaveLength(2);
    await runtime.kill(child.id);
    expect(await child.result).toMatchObject({ stopReason: 'aborted', output: 'Waiting.' });
    await expect.poll(() => processesWith(seconds), { timeout: 30_000 }).toEqual([]);
  });
}
