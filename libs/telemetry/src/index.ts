import type { Environment } from '@belay/contracts';
import type { Tracing, TracingOptions } from './tracing.ts';

export * from './metrics.ts';
export type { Tracing };

/** Undefined unless the standard variables say where traces go. The SDK is slow to load, so only then is it loaded. */
export async function startTracing(options: TracingOptions): Promise<Tracing | undefined> {
  return wantsTraces(options.environment) ? (await import('./tracing.ts')).openTracing(options) : undefined;
}

function wantsTraces(environment: Environment): boolean {
  const {
    OTEL_SDK_DISABLED,
    OTEL_TRACES_EXPORTER,
    OTEL_EXPORTER_OTLP_ENDPOINT,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT,
  } = environment;
  if (OTEL_SDK_DISABLED?.toLowerCase() === 'true' || OTEL_TRACES_EXPORTER === 'none') return false;
  return Boolean(OTEL_TRACES_EXPORTER || OTEL_EXPORTER_OTLP_ENDPOINT || OTEL_EXPORTER_OTLP_TRACES_ENDPOINT);
}
