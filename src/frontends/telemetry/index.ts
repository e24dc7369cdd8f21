import { type Context, context, type TracerProvider, trace } from '@opentelemetry/api';
import type { Runtime } from '../../contract/runtime.js';
import { inputAttributes, outputAttributes } from './attributes.js';
import { TurnSpans } from './turn-spans.js';

export interface InstrumentOptions {
  /** By default, the one that is registered globally. */
  tracerProvider?: TracerProvider;
  /** What top-level tasks nest under. By default, the span that is active where each was started. */
  parent?: Context;
  /** Also records each turn's prompt, output, label and diagnostic. */
  captureContent?: boolean;
}

/** A continuable child can take a turn after its parent's has ended, so the latest parents are remembered. */
const MAX_PARENTS = 10_000;

/** Traces a runtime's children, steps and tool calls. Returns the function that stops tracing new turns. */
export function instrument(runtime: Runtime, options: InstrumentOptions = {}): () => void {
  const { tracerProvider = trace.getTracerProvider(), parent, captureContent } = options;
  const tracer = tracerProvider.getTracer('offshoot');
  const turns = new Map<string, TurnSpans>();
  const parents = new Map<string, Context>();
  const forget: (() => void)[] = [];
  let stopped = false;

  function contextUnder(id: string | null): Context {
    const outer = parent ?? context.active();
    if (id === null) return outer;
    const above = turns.get(id)?.span.spanContext();
    if (above) parents.set(id, trace.setSpanContext(outer, above));
    if (parents.size > MAX_PARENTS) parents.delete(parents.keys().next().value as string);
    return parents.get(id) ?? outer;
  }

  function detachOnceIdle(): void {
    if (stopped && turns.size === 0) for (const off of forget) off();
  }

  forget.push(
    runtime.on('subagent/start', async (child) => {
      if (stopped) return;
      const turn = new TurnSpans(tracer, child, contextUnder(child.parentId));
      turns.set(child.id, turn);
      if (!captureContent || !turn.span.isRecording()) return;
      const log = await runtime.history(child.id).catch(() => undefined);
      if (log && turn.span.isRecording()) turn.span.setAttributes(inputAttributes(log));
    }),
    runtime.on('subagent/progress', (event) => turns.get(event.id)?.take(event)),
    runtime.on('subagent/end', ({ result, ...child }) => {
      const turn = turns.get(child.id);
      turns.delete(child.id);
      if (captureContent) turn?.span.setAttributes(outputAttributes(result));
      turn?.end(child, result);
      detachOnceIdle();
    }),
  );
  return () => {
    stopped = true;
    detachOnceIdle();
  };
}
