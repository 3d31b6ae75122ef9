import { hashOf, refuse, wellFormed, type Refusal, type RunEventBody } from '@belay/contracts';
import { advance } from './advance.ts';
import { decideApproval } from './approvals.ts';
import { claimCall, recordOutcome } from './attempts.ts';
import { recordRead, recordVerdicts } from './checks.ts';
import type { CommandOf, RunCommand } from './commands.ts';
import { Draft } from './draft.ts';
import { end, stopForPolicy } from './ending.ts';
import { claimModel, recordAnswer } from './planning.ts';
import { isOver, type RunState } from './state.ts';

/** The events that `command` leads to. None means that it was done before, or has been overtaken. */
export function decide(state: RunState, command: RunCommand, now: number): RunEventBody[] | Refusal {
  if (state.stage === 'new' && command.type !== 'start') {
    return refuse('not_found', `There is no run ${state.summary.runId}.`);
  }
  const draft = new Draft(state, now);
  const refusal = apply(draft, command);
  if (refusal) return refusal;
  advance(draft);
  return draft.events;
}

function apply(draft: Draft, command: RunCommand): Refusal | void {
  switch (command.type) {
    case 'start':
      return start(draft, command);
    case 'claim_model':
      return claimModel(draft, command);
    case 'record_answer':
      return recordAnswer(draft, command);
    case 'record_read':
      return recordRead(draft, command);
    case 'record_verdicts':
      return recordVerdicts(draft, command);
    case 'decide_approval':
      return decideApproval(draft, command);
    case 'claim_call':
      return claimCall(draft, command);
    case 'record_outcome':
      return recordOutcome(draft, command);
    default:
      return isOver(draft.state) ? undefined : steer(draft, command);
  }
}

function steer(
  draft: Draft,
  command: CommandOf<'start_turn' | 'deny_model' | 'park' | 'unpark' | 'cancel' | 'tick'>,
): void {
  const { stage, step, haltId } = draft.state;
  if (command.type === 'start_turn' && stage === 'queued') {
    draft.emit({ type: 'turn_started', after: command.after });
  } else if (command.type === 'deny_model' && command.step === step + 1) {
    stopForPolicy(draft, command.reason);
  } else if (command.type === 'park' && haltId === undefined) {
    draft.emit({ type: 'run_parked', haltId: command.haltId, reason: command.reason });
  } else if (command.type === 'unpark' && haltId === command.haltId) {
    draft.emit({ type: 'run_unparked' });
  } else if (command.type === 'cancel') {
    end(draft, {
      status: 'cancelled',
      outcome: command.reason,
      unmet: ['the run was not finished'],
      fault: null,
    });
  }
}

function start(draft: Draft, { intent, actor }: CommandOf<'start'>): Refusal | void {
  const body = wellFormed({
    intent: intent.intent,
    input: intent.input ?? {},
    thread: intent.thread ?? null,
    onBehalfOf: intent.onBehalfOf ?? null,
    metadata: intent.metadata ?? {},
  });
  const intentHash = hashOf(body);
  if (draft.state.stage !== 'new') {
    if (draft.state.origin.intentHash === intentHash) return;
    return refuse('conflict', `The id ${JSON.stringify(intent.id)} was already used for a different intent.`);
  }
  draft.emit({
    type: 'run_started',
    definition: draft.definition.name,
    definitionHash: draft.state.pinned.hash,
    requester: actor.name,
    ...(actor.keyId !== undefined && { keyId: actor.keyId }),
    ...(body.onBehalfOf !== null && { onBehalfOf: body.onBehalfOf }),
    intentId: intent.id,
    intentHash,
    thread: body.thread,
    metadata: body.metadata,
  });
  draft.emit({ type: 'user_intent', intent: body.intent, input: body.input });
}
