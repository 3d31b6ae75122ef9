export type SpanAttributes = Readonly<Record<string, string | number | string[] | undefined>>;

export interface SpanStart {
  readonly name: string;
  readonly kind: 'internal' | 'server' | 'client' | 'consumer';
  /** A W3C `traceparent`. Without one, the span starts a trace. */
  readonly parent: string | undefined;
  readonly attributes?: SpanAttributes;
}

/** A span that no process kept open. It is recorded afterwards, from the log. */
export interface PastSpan extends SpanStart {
  readonly spanId: string;
  readonly startedAt: number;
  readonly endedAt: number;
  /** The value of `error.type`. */
  readonly error: string | undefined;
}

export interface Tracer {
  /** `work` gets the span's own `traceparent`, to send along. */
  within<T>(span: SpanStart, work: (traceparent: string) => Promise<T>): Promise<T>;
  record(span: PastSpan): void;
}

/** Just does the work where tracing is off. */
export function traced<T>(
  tracer: Tracer | undefined,
  span: SpanStart,
  work: (traceparent: string | undefined) => Promise<T>,
): Promise<T> {
  return tracer ? tracer.within(span, work) : work(undefined);
}
