import { spanIdOf, turnIsOver } from '@belay/core';
import type { Platform } from '@belay/service';
import type { Runs } from './runs.ts';

/** Tells operators how runs end: one log line each, and the span that holds all of a run's others. */
export function observeRuns({ logger, tracer }: Platform, runs: Runs): void {
  runs.onCommit((before, { state }) => {
    if (!turnIsOver(state) || (before && turnIsOver(before))) return;
    const { runId, definition, definitionVersion, status, fault, tokens, usd, thread, startedAt } =
      state.summary;
    const durationMs = state.changedAt - Date.parse(startedAt);
    const fields = { runId, definition, definitionVersion, status, fault, tokens, usd, durationMs };
    logger[fault === null ? 'info' : 'warn'](fields, 'A run ended.');
    if (state.origin.traceparent === undefined) return;
    tracer?.record({
      name: `invoke_agent ${definition}`,
      kind: 'internal',
      parent: state.origin.traceparent,
      spanId: spanIdOf(state),
      startedAt: Date.parse(startedAt),
      endedAt: state.changedAt,
      error: fault ?? undefined,
      attributes: {
        'gen_ai.operation.name': 'invoke_agent',
        'gen_ai.provider.name': 'belay',
        'gen_ai.agent.name': definition,
        'gen_ai.agent.id': `${definition}@${definitionVersion}`,
        'gen_ai.conversation.id': thread ?? runId,
        'belay.run.id': runId,
        'belay.run.status': status,
      },
    });
  });
}
