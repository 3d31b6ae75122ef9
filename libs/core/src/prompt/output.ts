import type { JsonObject } from '@belay/contracts';
import { OUTPUT_UNMET } from '../run/next-move.ts';
import type { RunState } from '../run/state.ts';
import { offersOf } from './offers.ts';

/**
 * The schema that the next reply must fit, if that can only be the last answer. A server that enforces a schema may
 * let the model call no tool, so an agent with tools is held to it only once it has answered without fitting it.
 */
export function outputToEnforce(state: RunState): JsonObject | undefined {
  const { output, workflow = [] } = state.pinned.definition;
  if (output === undefined) return undefined;
  const mustAnswer = offersOf(state).length === 0 && state.workflow.stagesPassed >= workflow.length;
  return mustAnswer || state.review.unmet.includes(OUTPUT_UNMET) ? output : undefined;
}
