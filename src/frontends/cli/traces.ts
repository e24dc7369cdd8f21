import { runtimeOn } from '../../compose.js';
import type { Config } from '../../config/schema.js';
import type { Runtime } from '../../contract/runtime.js';
import { note } from './output/streams.js';

const SWITCHES = ['OTEL_EXPORTER_OTLP_ENDPOINT', 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'OTEL_TRACES_EXPORTER'];

/** A runtime that exports its spans if the environment asks for that, and the last of them when it is left. */
export async function tracedRuntime(config: Config): Promise<Runtime> {
  const runtime = await runtimeOn(config);
  if (!SWITCHES.some((name) => process.env[name]?.trim())) return runtime;
  const { exportTraces } = await import('../telemetry/export.js');
  const flush = await exportTraces(runtime, (text) => note(`offshoot: ${text}`));
  return {
    ...runtime,
    suspend: (options) => runtime.suspend(options).finally(flush),
    close: () => runtime.close().finally(flush),
  };
}
