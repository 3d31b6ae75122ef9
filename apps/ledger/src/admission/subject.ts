import type { Definition, JsonObject } from '@belay/contracts';
import { ExpressionError, keyOf } from '@belay/policy';

interface Given {
  readonly input: JsonObject;
  readonly runId: string;
  readonly requester: string;
}

/** What `privacy.subject` comes to, for a run that may well have no value for it. */
export function subjectIfAny(
  { privacy }: Definition,
  { input, runId, requester }: Given,
): string | undefined {
  try {
    return privacy?.subject && keyOf(privacy.subject, { input, run: { id: runId, requester, calls: [] } });
  } catch (error) {
    if (error instanceof ExpressionError) return undefined;
    throw error;
  }
}
