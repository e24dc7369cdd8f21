import type { Runtime } from '../../contract/runtime.js';
import { messageOf } from '../../util/errors.js';
import { WatchedExporter } from './watched-exporter.js';

const EXPORTERS = {
  'http/protobuf': ['exporter-trace-otlp-proto', () => import('@opentelemetry/exporter-trace-otlp-proto')],
  'http/json': ['exporter-trace-otlp-http', () => import('@opentelemetry/exporter-trace-otlp-http')],
} as const;

/** The SDK's own 2,048 is less than a second of a fast run. This many still go out in one last flush. */
const QUEUE_SIZE = 14_000;

const setting = (name: string): string => process.env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';

/**
 * Sends a runtime's spans wherever the standard `OTEL_*` variables say, and gives the function that sends the last of
 * them. Those variables are often set for other programs, so whatever is amiss is only warned about.
 */
export async function exportTraces(
  runtime: Runtime,
  warn: (text: string) => void,
): Promise<(() => Promise<void>) | undefined> {
  const exporter = setting('TRACES_EXPORTER');
  if (setting('SDK_DISABLED') === 'true' || exporter === 'none') return undefined;
  const protocol = setting('EXPORTER_OTLP_TRACES_PROTOCOL') || setting('EXPORTER_OTLP_PROTOCOL') || 'http/protobuf';
  try {
    if (exporter && !exporter.split(/\s*,\s*/).includes('otlp')) {
      throw new Error(`OTEL_TRACES_EXPORTER is "${exporter}"; set it to otlp, or to none.`);
    }
    if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
      throw new Error(
        `the OTLP protocol is "${protocol}"; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf or http/json.`,
      );
    }
    return await start(runtime, protocol, warn);
  } catch (error) {
    warn(`No traces are sent: ${messageOf(error)}`);
    return undefined;
  }
}

async function start(
  runtime: Runtime,
  protocol: keyof typeof EXPORTERS,
  warn: (text: string) => void,
): Promise<() => Promise<void>> {
  const [exporterName, loadExporter] = EXPORTERS[protocol];
  const [api, sdk, resources, { OTLPTraceExporter }, { instrument }] = await Promise.all([
    import('@opentelemetry/api'),
    import('@opentelemetry/sdk-trace-node'),
    import('@opentelemetry/resources'),
    loadExporter(),
    import('./index.js'),
  ]).catch((error) => {
    if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
    const names = ['api', 'sdk-trace-node', 'resources', exporterName].map((name) => `@opentelemetry/${name}`);
    throw new Error(`OpenTelemetry is not installed. Beside Offshoot, run: npm install ${names.join(' ')}`);
  });

  const resource = resources
    .defaultResource()
    .merge(resources.resourceFromAttributes({ 'service.name': 'offshoot' }))
    .merge(resources.detectResources({ detectors: [resources.envDetector] }));
  const queue = setting('BSP_MAX_QUEUE_SIZE') ? {} : { maxQueueSize: QUEUE_SIZE };
  const exporter = new WatchedExporter(new OTLPTraceExporter(), warn);
  const spanProcessors = [new sdk.BatchSpanProcessor(exporter, queue), exporter.counter];
  const tracerProvider = new sdk.NodeTracerProvider({ resource, spanProcessors });
  // Only for its propagator: tracking an active span would slow every promise.
  tracerProvider.register({ contextManager: null });
  const { TRACEPARENT: traceparent, TRACESTATE: tracestate } = process.env;
  instrument(runtime, {
    tracerProvider,
    parent: api.propagation.extract(api.ROOT_CONTEXT, { traceparent, tracestate }),
    captureContent: setting('INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT') === 'true',
  });
  // It rejects with an export's failure, which has been warned about.
  return () => tracerProvider.shutdown().catch(() => {});
}
