import { randomBytes } from 'node:crypto';
import { RefusedError, type Environment } from '@belay/contracts';
import type { Models } from '@belay/models';
import type { PastSpan, SpanStart, Tracer } from '@belay/service';
import type { Tools } from '@belay/tools';
import {
  context,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  SpanKind,
  trace,
  type Context,
  type Span,
} from '@opentelemetry/api';
import { core, NodeSDK } from '@opentelemetry/sdk-node';
import { markFailed, tracedModels, tracedTools } from './gen-ai.ts';

export interface TracingOptions {
  readonly environment: Environment;
  /** Used unless `OTEL_SERVICE_NAME` is set. */
  readonly serviceName: string;
}

export interface Tracing extends Tracer {
  models(models: Models): Models;
  tools(tools: Tools): Tools;
  /** Sends what is still buffered. */
  close(): Promise<void>;
}

const KINDS = {
  internal: SpanKind.INTERNAL,
  server: SpanKind.SERVER,
  client: SpanKind.CLIENT,
  consumer: SpanKind.CONSUMER,
};

export function openTracing({ environment, serviceName }: TracingOptions): Tracing {
  let chosenSpanId: string | undefined;
  const sdk = new NodeSDK({
    serviceName: environment['OTEL_SERVICE_NAME'] || serviceName,
    idGenerator: {
      generateTraceId: (): string => randomId(16),
      generateSpanId: (): string => chosenSpanId ?? randomId(8),
    },
    // Metrics are scraped, and logs go to stderr.
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  const tracer = trace.getTracer('belay');
  const withContent =
    environment['OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT']?.toLowerCase() === 'true';
  const open = ({ name, kind, parent, attributes }: SpanStart, startTime?: Date): Span =>
    tracer.startSpan(name, { kind: KINDS[kind], attributes, startTime }, contextOf(parent));

  return {
    async within<T>(start: SpanStart, work: (traceparent: string) => Promise<T>): Promise<T> {
      const span = open(start);
      const { traceId, spanId, traceFlags } = span.spanContext();
      try {
        return await context.with(trace.setSpan(ROOT_CONTEXT, span), () =>
          work(`00-${traceId}-${spanId}-0${traceFlags & 1}`),
        );
      } catch (error) {
        markFailed(span, error instanceof RefusedError ? error.refusal.code : '_OTHER');
        throw error;
      } finally {
        span.end();
      }
    },
    record(past: PastSpan): void {
      // The API has no way to name a span's id, so the generator is told just before it is asked.
      chosenSpanId = past.spanId;
      const span = open(past, new Date(past.startedAt));
      chosenSpanId = undefined;
      if (past.error !== undefined) markFailed(span, past.error);
      span.end(new Date(past.endedAt));
    },
    models: (models) => tracedModels(models, { tracer, environment, withContent }),
    tools: (tools) => tracedTools(tools, { tracer, environment, withContent }),
    close: () => sdk.shutdown(),
  };
}

const propagator = new core.W3CTraceContextPropagator();

function contextOf(traceparent: string | undefined): Context {
  return propagator.extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter);
}

function randomId(bytes: number): string {
  return randomBytes(bytes).toString('hex');
}
