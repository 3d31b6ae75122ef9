import type { RunState } from './state.ts';

/** The id of a run's own span. It is derived, so that any ledger can close what another began. */
export function spanIdOf({ summary }: RunState): string {
  return summary.runId.slice(0, 16);
}

/** The `traceparent` for work of this run, if it was started under a trace. */
export function traceparentOf(state: RunState): string | undefined {
  const [version, traceId, , flags] = state.origin.traceparent?.split('-') ?? [];
  return traceId === undefined ? undefined : `${version}-${traceId}-${spanIdOf(state)}-${flags}`;
}
