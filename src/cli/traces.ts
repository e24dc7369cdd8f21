import type { Runtime } from '../contract/runtime.js';
import { note } from './output/streams.js';

const SWITCHES = ['OTEL_EXPORTER_OTLP_ENDPOINT', 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'OTEL_TRACES_EXPORTER'];

/** Exports a runtime's spans if the environment asks for that, and the last of them when the runtime is left. */
export async function traced(runtime: Runtime): Promise<Runtime> {
  if (!SWITCHES.some((name) => process.env[name]?.trim())) return runtime;
  const { exportTraces } = await import('../telemetry/export.js');
  const flush = await exportTraces(runtime, (text) => note(`offshoot: ${text}`));
  return { ...runtime, suspend: () => runtime.suspend().finally(flush), close: () => runtime.close().finally(flush) };
}
