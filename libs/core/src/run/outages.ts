// What follows a failure that may pass: wait and try again, turn to another model, or give up.
import {
  LIMITS,
  named,
  type BodyOf,
  type Definition,
  type ModelFailure,
  type ReadTask,
  type ToolOutcome,
} from '@belay/contracts';
import { iso, type Draft } from './draft.ts';
import { timeoutAt } from './state.ts';
import { retryTime } from './timing.ts';

/** Past this many failures, some 20 minutes, tries are few, so that a long outage adds little to the log. */
const EAGER_FAILURES = 40;
const LONG_PAUSE_MS = 300_000;
/** How long before the time-out the last try is made. */
const LAST_TRY_MS = 1000;
/** With a fallback at hand, a model is not tried again if its failure and the pause take longer than this. */
const FALLBACK_AFTER_MS = 10_000;

/**
 * When to try again in an outage, or undefined if there is no hope. The time may lie past the run's time-out, which
 * then ends the run.
 */
export function nextTryAt({ state, now }: Draft, failures: number, retryAfterMs = 0): number | undefined {
  const timeout = timeoutAt(state, now);
  if (failures >= LIMITS.failuresInARow || (retryAfterMs > 0 && now + retryAfterMs >= timeout))
    return undefined;
  const at = retryTime(
    now,
    failures + 1,
    Math.max(retryAfterMs, failures > EAGER_FAILURES ? LONG_PAUSE_MS : 0),
  );
  const lastTry = timeout - LAST_TRY_MS;
  return lastTry > now + retryAfterMs ? Math.min(at, lastTry) : at;
}

/** What to do after a failed model call. If no field is set, the run fails. */
export type Recourse = Pick<BodyOf<'model_failed'>, 'retryAt' | 'gaveUp' | 'downUntil' | 'returnsTo'>;

interface FailedCall {
  readonly use: string;
  readonly failure: ModelFailure;
  readonly durationMs: number;
}

export function recourseAfter(draft: Draft, { use, failure, durationMs }: FailedCall): Recourse {
  const { state, definition, now } = draft;
  const { attempts = 1, untilTimeout = false } = named(definition.models, use) ?? {};
  const mayPass = failure.kind === 'transient';
  const isDown = mayPass && untilTimeout;
  const hasFallback = definition.model.fallback?.some(
    (it) => it !== use && !state.model.givenUp.includes(it),
  );

  const tries = state.model.tries + 1;
  const soon = retryTime(now, tries + 1, failure.retryAfterMs);
  const hasTriesLeft = mayPass && tries < attempts && soon < timeoutAt(state, now);
  const isQuick = durationMs + soon - now <= FALLBACK_AFTER_MS;
  if (hasTriesLeft && (!isDown || (hasFallback && isQuick))) return { retryAt: iso(soon) };

  const until = isDown ? nextTryAt(draft, state.model.failures + 1, failure.retryAfterMs) : undefined;
  const setAside = { gaveUp: use, ...(until !== undefined && { downUntil: iso(until) }) };
  if (hasFallback) return setAside;
  // Every model has failed. Of those that are only down, the first that may be back is next.
  const down = until === undefined ? state.model.down : [...state.model.down, { use, until }];
  const [next] = down.toSorted((a, b) => a.until - b.until);
  if (next === undefined) return {};
  const retryAt = iso(Math.max(now, next.until));
  return next.use === use ? { retryAt } : { ...setAside, returnsTo: next.use, retryAt };
}

/** Whether the run waits for a read that came to `outcome` to work again, in place of acting on its failure. */
export function isReadOutage(
  definition: Definition,
  { purpose, name, tool: toolName = '' }: ReadTask,
  outcome: ToolOutcome,
): boolean {
  const tool = named(definition.tools, toolName);
  // A person can settle what a reconciler cannot, and the run's time-out does not count while it waits for them.
  if (!tool?.untilTimeout || outcome.status === 'ok' || purpose === 'reconcile') return false;
  if (outcome.status === 'failed' && !outcome.transient) return false;
  if (purpose === 'context') return !named(definition.context ?? [], name)?.optional;
  // Code may throw at what the model did or asked for, and the model should then hear of it.
  return outcome.status === 'failed' || tool.connection.kind !== 'code';
}
