// The keys by which another system knows a call that it has had before.
import { hashOf } from '@belay/contracts';
import { allCalls, toolOf, type Attempt, type Call, type RunState } from './state.ts';

/**
 * The key for the call's next attempt. It rests on no time, step or store, so an intent that is sent again after a
 * restore makes the same keys. Undefined where the key follows from the call's id.
 */
export function nextIdempotencyKey(state: RunState, call: Call): string | undefined {
  const earlier = startedAttempts(call).find(({ tool }) => tool === call.tool);
  if (earlier) return earlier.idempotencyKey;
  if (toolOf(state.pinned.definition, call.tool).effect === 'read') return undefined;
  const { parent, intentHash } = state.origin;
  // A child's id comes from its parent's call id, which a restore changes.
  const intent = parent?.idempotencyKey ?? [state.summary.runId, intentHash];
  const same = hashOf([intent, call.tool, call.judgedArgs]);
  const used = new Set(
    allCalls(state)
      .flatMap(startedAttempts)
      .map((it) => it.idempotencyKey),
  );
  for (let occurrence = 0; ; occurrence++) {
    const key = `call_${hashOf([same, occurrence]).slice(0, 32)}`;
    if (!used.has(key)) return key;
  }
}

function startedAttempts({ attempts }: Call): Attempt[] {
  return attempts.filter(({ unstarted }) => !unstarted);
}

/** The key of the call's latest attempt. */
export function idempotencyKeyOf({ callId, tool, isFallback, attempts }: Call): string {
  return attempts.at(-1)?.idempotencyKey ?? (isFallback ? `${callId}-${tool}` : callId);
}
