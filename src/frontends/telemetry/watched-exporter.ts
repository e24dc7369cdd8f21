import type { SpanExporter, SpanProcessor } from '@opentelemetry/sdk-trace-node';

/** Warns, once, of lost spans. The SDK keeps both a failed export and a full queue to itself. */
export class WatchedExporter implements SpanExporter {
  private unsent = 0;
  private hasWarned = false;

  readonly counter: SpanProcessor = {
    onStart() {},
    onEnd: () => void this.unsent++,
    async forceFlush() {},
    async shutdown() {},
  };

  constructor(
    private readonly exporter: SpanExporter,
    private readonly warn: (text: string) => void,
  ) {}

  export(...[spans, done]: Parameters<SpanExporter['export']>): void {
    this.unsent -= spans.length;
    this.exporter.export(spans, (result) => {
      if (result.code !== 0)
        this.lost(result.error?.message || 'no answer', 'Check OTEL_EXPORTER_OTLP_ENDPOINT and its collector.');
      done(result);
    });
  }

  shutdown(): Promise<void> {
    if (this.unsent > 0) this.lost(`${this.unsent} spans found the queue full`, 'Raise OTEL_BSP_MAX_QUEUE_SIZE.');
    return this.exporter.shutdown();
  }

  private lost(cause: string, advice: string): void {
    if (!this.hasWarned) this.warn(`Traces were lost (${cause}). ${advice}`);
    this.hasWarned = true;
  }
}
