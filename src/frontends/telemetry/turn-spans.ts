import { type Context, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import type { ChildRef, Progress } from '../../contract/events.js';
import type { SubagentResult } from '../../contract/result.js';
import { addUsage, NO_USAGE, tokensOf, type Usage } from '../../contract/usage.js';
import { childAttributes, modelAttributes, spanName, toolAttributes, usageAttributes } from './attributes.js';

/** An agent may report a step's usage after its tools have run, so a step is held until the next one, and backdated. */
interface OpenStep {
  span: Span;
  usage: Usage;
  /** When the model was last heard from, on the clock of `performance.now`. */
  heardAt?: number;
  hasCalledTools: boolean;
}

export class TurnSpans {
  readonly span: Span;
  readonly context: Context;
  private step: OpenStep | undefined;
  private readonly calls = new Map<string, Span>();

  constructor(
    private readonly tracer: Tracer,
    child: ChildRef,
    parent: Context,
  ) {
    const options = { kind: SpanKind.INTERNAL, attributes: childAttributes(child) };
    this.span = tracer.startSpan(spanName('invoke_agent', child.agent), options, parent);
    this.context = trace.setSpan(parent, this.span);
  }

  take(event: ChildRef & Progress): void {
    const { step, tracer, context } = this;
    switch (event.type) {
      case 'step': {
        this.endStep();
        const options = { kind: SpanKind.CLIENT, attributes: modelAttributes('chat', event) };
        const span = tracer.startSpan(spanName('chat', event.model), options, context);
        this.step = { span, usage: NO_USAGE, hasCalledTools: false };
        break;
      }
      case 'text':
        this.heard();
        break;
      case 'usage':
        // An agent's next step is counted just before it is announced, with no tokens.
        if (!step || (tokensOf(event.usage) === 0 && event.usage.cost === 0)) break;
        step.usage = addUsage(step.usage, event.usage);
        this.heard();
        break;
      case 'step-failed':
        this.endStep(event.kind);
        break;
      case 'tool-call': {
        this.heard();
        if (step) step.hasCalledTools = true;
        const options = { kind: SpanKind.INTERNAL, attributes: toolAttributes(event.name, event.callId) };
        this.calls.get(event.callId)?.end();
        this.calls.set(event.callId, tracer.startSpan(spanName('execute_tool', event.name), options, context));
        break;
      }
      case 'tool-result':
        finish(this.calls.get(event.callId), event.isError ? 'tool-error' : undefined);
        this.calls.delete(event.callId);
        break;
    }
  }

  end(child: ChildRef, { stopReason, suspended, usage, turn }: SubagentResult): void {
    const outcome = suspended ? 'suspended' : stopReason;
    const error = outcome === 'completed' ? undefined : outcome;
    const { step } = this;
    const wasAnswered = step && (step.hasCalledTools || (tokensOf(step.usage) > 0 && !step.usage.estimated));
    this.endStep(wasAnswered ? undefined : error);
    for (const call of this.calls.values()) finish(call, error);
    // After a fallback, these are no longer what they were at the start.
    this.span.setAttributes({ ...childAttributes(child), ...usageAttributes(usage) });
    this.span.setAttributes({ 'offshoot.turn': turn, 'offshoot.stop_reason': outcome });
    finish(this.span, suspended ? undefined : error);
  }

  private heard(): void {
    if (this.step && !this.step.hasCalledTools) this.step.heardAt = performance.now();
  }

  private endStep(error?: string): void {
    const { step } = this;
    this.step = undefined;
    if (step && step.usage !== NO_USAGE) step.span.setAttributes(usageAttributes(step.usage));
    finish(step?.span, error, error ? undefined : step?.heardAt);
  }
}

function finish(span: Span | undefined, error: string | undefined, at?: number): void {
  if (error) span?.setAttribute('error.type', error).setStatus({ code: SpanStatusCode.ERROR });
  span?.end(at);
}
