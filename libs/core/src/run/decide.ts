import { refuse, type Refusal } from '@belay/contracts';
import { stepUndo, undoIfWanted } from '../undo/steps.ts';
import { advance } from './advance.ts';
import { decideApproval } from './approvals.ts';
import { claimCall, recordOutcome } from './attempts.ts';
import { recordCheckedAnswer } from './checked-answer.ts';
import { recordVerdicts } from './checks.ts';
import { recordChild } from './children.ts';
import type { CommandOf, RunCommand } from './commands.ts';
import { retake } from './crashes.ts';
import { settleCall } from './doubt.ts';
import { Draft } from './draft.ts';
import { outcomeKey } from './evolve.ts';
import { giveUp } from './give-up.ts';
import { noteMessage } from './later-messages.ts';
import { claimModel, recordAnswer, recordCompaction } from './planning.ts';
import { recordRead } from './reads.ts';
import { noteChildUndo, recordSequel, requestSequel } from './sequels.ts';
import { start } from './starting.ts';
import { isOver, type RunState } from './state.ts';
import { steer } from './steering.ts';
import { followWait } from './waits.ts';

/** What `command` leads to. No events means that it was done before, or no longer applies. */
export function decide(
  state: RunState,
  command: RunCommand,
  now: number,
): Pick<Draft, 'events' | 'state'> | Refusal {
  if (state.stage === 'new' && command.type !== 'start') {
    return refuse('not_found', `There is no run ${state.summary.runId}.`);
  }
  const draft = new Draft(state, now);
  const refusal = apply(draft, command);
  if (refusal) return refusal;
  advance(draft);
  if (isOver(draft.state) && !isOver(state)) undoIfWanted(draft);
  return draft;
}

function apply(draft: Draft, command: RunCommand): Refusal | void {
  switch (command.type) {
    case 'start':
      return start(draft, command);
    case 'claim_model':
      return claimModel(draft, command);
    case 'record_answer':
      return recordAnswer(draft, command);
    case 'record_checked_answer':
      return recordCheckedAnswer(draft, command);
    case 'record_read':
      return recordRead(draft, command);
    case 'record_verdicts':
      return recordVerdicts(draft, command);
    case 'decide_approval':
      return decideApproval(draft, command);
    case 'note_message':
      return noteMessage(draft, command);
    case 'claim_call':
      return claimCall(draft, command);
    case 'record_outcome':
      return recordOutcome(draft, command);
    case 'settle_call':
      return settleCall(draft, command);
    case 'record_compaction':
      return recordCompaction(draft, command);
    case 'record_child':
      return recordChild(draft, command);
    case 'follow_wait':
      return followWait(draft, command);
    case 'record_business_outcome':
      return recordBusinessOutcome(draft, command);
    case 'request_sequel':
      return requestSequel(draft, command);
    case 'record_sequel':
      return recordSequel(draft, command);
    case 'note_child_undo':
      return noteChildUndo(draft, command);
    case 'step_undo':
      return stepUndo(draft, command);
    case 'give_up':
      return giveUp(draft, command);
    case 'retake':
      return retake(draft, command);
    default:
      return isOver(draft.state) ? undefined : steer(draft, command);
  }
}

/** A business outcome may come long after the run's end. */
function recordBusinessOutcome(draft: Draft, { outcome, by }: CommandOf<'record_business_outcome'>): void {
  if (!draft.state.answerIds.includes(outcomeKey(outcome.id)))
    draft.emit({ type: 'business_outcome', ...outcome, by });
}
