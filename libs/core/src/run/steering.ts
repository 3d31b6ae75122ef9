// The ledger's own commands. Each takes effect only if the run still stands where the ledger found it.
import { recordResultTurn } from './background.ts';
import type { CommandOf } from './commands.ts';
import { about, type Draft } from './draft.ts';
import { end, stopForPolicy } from './ending.ts';
import { startStage } from './moves.ts';
import { nextMove } from './next-move.ts';
import { awaitsStep } from './planning.ts';
import { turnAway } from './rolled-back.ts';
import { awaitsBudget, holdsStep, needsSlot, turnIsOver } from './state.ts';
import { withdrawCall, withdrawChild } from './withdrawal.ts';

type Steering = CommandOf<
  | 'start_turn'
  | 'take_slot'
  | 'load_memory'
  | 'choose_stage'
  | 'await_budget'
  | 'end_budget_wait'
  | 'deny_model'
  | 'lapse_grant'
  | 'park'
  | 'unpark'
  | 'withdraw_call'
  | 'withdraw_child'
  | 'record_result_turn'
  | 'cancel'
  | 'tick'
>;

export function steer(draft: Draft, command: Steering): void {
  const { stage, step, haltId, billing } = draft.state;
  const { notes } = draft.state.context;
  switch (command.type) {
    case 'start_turn':
      if (stage === 'queued' && !turnAway(draft, command.rolledBack))
        draft.emit({
          type: 'turn_started',
          after: command.after,
          ...(command.after !== null && { wholeThread: true }),
          ...(command.pending?.length && { pending: [...command.pending] }),
          ...(command.earlierDoubt && { earlierDoubt: true }),
          ...(command.tainted && { tainted: true }),
        });
      return;
    case 'take_slot':
      return takeSlot(draft, command);
    case 'load_memory':
      if (stage === 'loading' && notes === undefined)
        draft.emit({ type: 'memory_loaded', notes: [...command.notes] });
      return;
    case 'choose_stage':
      return chooseStage(draft, command);
    case 'await_budget':
      return awaitBudget(draft, command);
    case 'end_budget_wait':
      if (awaitsBudget(draft.state) && billing.round === command.round)
        draft.emit({ type: 'budget_wait_ended', step: step + 1 });
      return;
    case 'deny_model':
      if (command.step === step + 1) stopForPolicy(draft, command.reason);
      return;
    case 'lapse_grant':
      return lapseGrant(draft, command);
    case 'park':
      if (haltId === undefined)
        draft.emit({ type: 'run_parked', haltId: command.haltId, reason: command.reason });
      return;
    case 'unpark':
      if (haltId === command.haltId) draft.emit({ type: 'run_unparked' });
      return;
    case 'withdraw_call':
      return withdrawCall(draft, command);
    case 'withdraw_child':
      return withdrawChild(draft, command);
    case 'record_result_turn':
      return recordResultTurn(draft, command);
    case 'cancel':
      return cancel(draft, command);
    case 'tick':
  }
}

function cancel(draft: Draft, { reason, unlessEnded }: CommandOf<'cancel'>): void {
  if (unlessEnded && turnIsOver(draft.state)) return;
  end(draft, { status: 'cancelled', outcome: reason, unmet: ['the run was not finished'], fault: null });
}

/** With a later ticket, the run has begun, and comes back from a wait. */
function takeSlot(draft: Draft, { ticket, rolledBack }: CommandOf<'take_slot'>): void {
  if (!needsSlot(draft.state) || draft.state.slot.ticket !== ticket) return;
  if (ticket > 0 || !turnAway(draft, rolledBack)) draft.emit({ type: 'slot_taken', ticket });
}

function awaitBudget(draft: Draft, { step, round, amount }: CommandOf<'await_budget'>): void {
  const { budget } = draft.definition.model;
  if (budget === undefined || awaitsBudget(draft.state)) return;
  if (awaitsStep(draft.state, step) && round === draft.state.billing.round)
    draft.emit({ type: 'budget_awaited', step, budget, amount });
}

function lapseGrant(draft: Draft, { callId }: CommandOf<'lapse_grant'>): void {
  const call = draft.state.calls.find((it) => it.callId === callId);
  if (call?.phase.is === 'granted') draft.emit({ type: 'grant_lapsed', ...about(call) });
}

/** A condition that cannot be evaluated fails the run: skipping the stage could skip its checks. */
function chooseStage(draft: Draft, { stage: name, applies }: CommandOf<'choose_stage'>): void {
  const move = draft.state.calls.some(holdsStep) ? undefined : nextMove(draft.state);
  if (move?.is !== 'choose_stage' || move.stage.name !== name) return;
  if (applies === true) return startStage(draft, move.stage);
  if (applies === false)
    return draft.emit({ type: 'stage_skipped', stage: name, when: move.stage.when ?? '' });
  const outcome = `The condition of stage ${name} could not be evaluated: ${applies.error}`;
  end(draft, { status: 'failed', outcome, unmet: [`stage ${name}`], fault: 'policy' });
}
