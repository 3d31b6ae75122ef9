import type { Errand, RunState } from '@belay/core';
import { scopeOf, tryHolds } from '@belay/policy';
import type { Parts } from '../parts.ts';

/** Does one piece of the ledger's own work. `again`: it was due before, and has not got done. */
export async function runErrand(
  parts: Parts,
  run: RunState,
  errand: Errand,
  again: boolean,
): Promise<unknown> {
  const { platform, runs, control, turns, slots, memories, ownCalls } = parts;
  const { runId } = run.summary;
  switch (errand.kind) {
    case 'tick':
      return runs.execute(runId, { type: 'tick' });
    case 'take_turn':
      await turns.join(run);
      return turns.moveOn(run);
    case 'take_slot':
      return slots.take(run, again);
    case 'check_halt': {
      // From the store: this ledger may not have heard of the halt yet, and would take that for its end.
      const inForce = (await control.read()).halts.some(({ haltId }) => haltId === errand.haltId);
      return inForce || runs.execute(runId, { type: 'unpark', haltId: errand.haltId });
    }
    case 'load_memory':
      return runs.execute(runId, { type: 'load_memory', notes: await memories.notes(run) });
    case 'choose_stage': {
      const applies = tryHolds(errand.when, scopeOf(run, undefined, platform.clock.now()));
      return runs.execute(runId, { type: 'choose_stage', stage: errand.stage, applies });
    }
    case 'settle_call':
      return parts.settlements.settle(run, errand.callId, errand.attempt);
    case 'claim_own':
      return ownCalls.claim(run, errand.callId);
    case 'follow_own':
      return ownCalls.follow(run, errand.callId);
  }
}
