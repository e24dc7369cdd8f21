import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { beforeEach, describe, expect, it } from 'vitest';
import { instrument } from '../../../src/frontends/telemetry/index.js';
import { deferred } from '../../../src/util/deferred.js';
import { call, collect, event, provider, setUp, tasks } from '../../support/runtime.js';

const exporter = new InMemorySpanExporter();
const sdk = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
sdk.register();
beforeEach(() => exporter.reset());

const spans = (name = '') => exporter.getFinishedSpans().filter((span) => span.name.startsWith(name));
const parentOf = (span) => spans().find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId);
const pathOf = (span) => (parentOf(span) ? `${pathOf(parentOf(span))} > ${span.name}` : span.name);
const ms = ([seconds, nanos]) => seconds * 1000 + nanos / 1e6;

const within = (name, work) => sdk.getTracer('test').startActiveSpan(name, (span) => work().finally(() => span.end()));

async function traced(script, { captureContent, ...config } = {}) {
  const made = await setUp(script, config);
  return { ...made, stop: instrument(made.runtime, { captureContent }) };
}

describe('traces', () => {
  it("has a span for each child, step and tool call, nested as the tree is, under the caller's span", async () => {
    const { runtime, run } = await traced(({ prompt, step }) => ({
      ...(prompt === 'lead' && step === 0 ? call('subagent', { description: 'aide', prompt: 'help' }) : { text: 'ok' }),
      usage: { input: 10, output: 2, cached: 4 },
    }));
    const { id } = await within('request', () => run({ prompt: 'lead', delegate: true }));
    await runtime.close();

    expect(spans().map(pathOf).sort()).toEqual([
      'request',
      'request > invoke_agent',
      'request > invoke_agent > chat mock',
      'request > invoke_agent > chat mock',
      'request > invoke_agent > execute_tool subagent',
      'request > invoke_agent > invoke_agent',
      'request > invoke_agent > invoke_agent > chat mock',
    ]);
    const [step] = spans('chat').filter(({ attributes }) => attributes['gen_ai.conversation.id'] === id);
    expect(step.kind).toBe(SpanKind.CLIENT);
    expect(step.attributes).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'openai',
      'gen_ai.request.model': 'mock',
      'gen_ai.usage.input_tokens': 10,
      'gen_ai.usage.output_tokens': 2,
      'gen_ai.usage.cache_read.input_tokens': 4,
    });
    expect(parentOf(step).attributes).toMatchObject({
      'gen_ai.usage.input_tokens': 20,
      'offshoot.stop_reason': 'completed',
    });
    const [tool] = spans('execute_tool');
    expect(tool.attributes).toMatchObject({ 'gen_ai.tool.name': 'subagent', 'gen_ai.tool.call.id': 'call_0_0' });
    // The step does not take in the time of its tool call.
    expect(ms(step.endTime)).toBeLessThan(ms(tool.endTime));
    expect(spans().filter(({ status }) => status.code === SpanStatusCode.ERROR)).toEqual([]);
  });

  it("keeps callers apart, although their children wait for each other's slot", async () => {
    const { runtime } = await traced(() => 'ok', { concurrency: 1 });
    const results = await Promise.all(['a', 'b'].map((name) => within(name, () => collect(runtime.fanOut(tasks(5))))));
    await runtime.close();
    const callerOf = ({ id }) =>
      parentOf(spans('invoke').find(({ attributes }) => attributes['gen_ai.conversation.id'] === id)).name;
    expect(results.map((each) => each.map(callerOf).join(''))).toEqual(['aaaaa', 'bbbbb']);
  });

  it('puts a later turn under the span that sent its message', async () => {
    const { runtime } = await traced(() => 'ok');
    const { id } = await within('first', async () => (await runtime.startContinuable('spawn', { prompt: 'a' })).result);
    await within('second', async () => (await runtime.followup(id, 'b')).result);
    await runtime.close();
    expect(spans('invoke').map(pathOf)).toEqual(['first > invoke_agent', 'second > invoke_agent']);
  });

  it('marks a failed call, a failed tool, a step that was cut off, and why the turn stopped', async () => {
    const answers = [{ status: 500 }, call('read_file', { path: 'missing' }), { text: 'Still', then: 'hang' }];
    const { runtime } = await traced(() => answers.shift());
    const writing = event(runtime, 'subagent/progress', ({ type }) => type === 'text');
    await runtime.start('spawn', { prompt: 'go' });
    await writing;
    await runtime.close();
    const errors = (name) => spans(name).map(({ attributes, status }) => [attributes['error.type'], status.code]);
    const { ERROR, UNSET } = SpanStatusCode;
    expect(errors('chat')).toEqual([
      ['transient', ERROR],
      [undefined, UNSET],
      ['aborted', ERROR],
    ]);
    expect(errors('execute_tool')).toEqual([['tool-error', ERROR]]);
    expect(errors('invoke_agent')).toEqual([['aborted', ERROR]]);
  });

  it("gives an agent's usage to its step, even when that is reported after the step's tools", async () => {
    const { runtime, run } = await traced(() => 'unused');
    runtime.registerProvider(
      provider('agent', async ({ report }) => {
        report({ type: 'step' });
        report({ type: 'tool-call', id: '1', name: 'look', arguments: '{}' });
        report({ type: 'tool-result', result: { callId: '1', name: 'look', content: '' } });
        report({ type: 'usage', inputTokens: 5, outputTokens: 1 });
        report({ type: 'step' });
        report({ type: 'text', text: 'ok' });
        report({ type: 'usage', inputTokens: 9, outputTokens: 1 });
      }),
    );
    await run({ prompt: 'go', provider: 'agent' });
    await runtime.close();
    expect(spans('chat').map(({ attributes }) => attributes)).toMatchObject(
      [5, 9].map((tokens) => ({ 'gen_ai.provider.name': 'agent', 'gen_ai.usage.input_tokens': tokens })),
    );
  });

  it.each([false, true])('with captureContent %s, has text only if that is on', async (captureContent) => {
    const { runtime, run } = await traced(
      ({ step }) =>
        step === 0
          ? { text: 'SECRET answer', ...call('glob', { pattern: 'SECRET' }) }
          : { status: 400, error: 'SECRET quote' },
      { captureContent },
    );
    await run('SECRET prompt');
    await runtime.close();
    const all = JSON.stringify(
      spans().map(({ name, attributes, status, events }) => [name, attributes, status, events]),
    );
    expect(spans()).toHaveLength(4);
    expect([...new Set(all.match(/SECRET( \w+)?/g))].sort()).toEqual(
      captureContent ? ['SECRET answer', 'SECRET prompt', 'SECRET quote'] : [],
    );
    expect(spans('invoke')[0].attributes['gen_ai.input.messages']?.includes('SECRET prompt') ?? false).toBe(
      captureContent,
    );
  });

  it('once stopped, finishes the spans that are open and starts no more turns', async () => {
    const finish = deferred();
    const { runtime, run, stop } = await traced(() => ({ text: 'ok', until: finish.promise }));
    const started = event(runtime, 'subagent/start');
    const first = run('first');
    await started;
    stop();
    finish.resolve();
    await Promise.all([first, run('second')]);
    await runtime.close();
    expect(spans().map(pathOf)).toEqual(['invoke_agent > chat mock', 'invoke_agent']);
  });
});
