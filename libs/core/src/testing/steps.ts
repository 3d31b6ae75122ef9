// What workers and people do to a run. `call` picks one as `Scenario.call` does: the latest unless told.
import {
  approvalIdOf,
  type Actor,
  type Charge,
  type Decision,
  type Hold,
  type Intent,
  type Json,
  type ModelAnswer,
  type ModelCall,
  type ModelFailure,
  type ModelReply,
  type RecordAnswer,
  type RecordRead,
  type Summary,
  type ToolOutcome,
  type VerdictResult,
} from '@belay/contracts';
import { childRunIdOf } from '../run/children.ts';
import type { CommandOf, FundedVerdict, RunCommand } from '../run/commands.ts';
import { blankSummary } from '../run/summary.ts';
import type { Step } from './scenario.ts';

export const ANN: Actor = { name: 'ann', keyId: 'key_ann' };
export const BOB: Actor = { name: 'bob', keyId: 'key_bob' };
export const CHARGE: Charge = { usage: { inputTokens: 90, outputTokens: 10, totalTokens: 100 }, usd: 0.01 };

export function command(fixed: RunCommand): Step {
  return () => fixed;
}

export function start(intent: Partial<Intent & { id: string }> = {}): Step {
  return ({ state }) => ({
    type: 'start',
    intent: { definition: state.pinned.definition.name, intent: 'Do it.', id: 'intent-1', ...intent },
    actor: ANN,
  });
}

/** Time passes, and nobody looks at the run. */
export function wait(ms: number): Step {
  return (run) => void (run.now += ms);
}

/** Time passes, and the ledger looks. */
export function tickAfter(ms: number): Step {
  return (run) => {
    run.now += ms;
    return { type: 'tick' };
  };
}

export const cancel = command({ type: 'cancel', reason: 'Cancelled by ann.' });
export const park = command({ type: 'park', haltId: 'halt_1', reason: 'bob halted everything.' });
export const unpark = command({ type: 'unpark', haltId: 'halt_1' });

function modelAnswers(answer: ModelAnswer, fields: Partial<RecordAnswer>): Step {
  return ({ state }) => {
    const [step, attempt] = [state.step + 1, state.model.failures + 1];
    const fixed = {
      step,
      attempt,
      answerId: `answer-${step}-${attempt}`,
      compactions: state.context.compactions,
      promptHash: 'hash',
      durationMs: 5,
    };
    return { type: 'record_answer', ...fixed, use: 'default', answer, ...fields };
  };
}

export function reply(
  { charge = CHARGE, ...said }: Partial<ModelReply> & { charge?: Charge } = {},
  fields: Partial<RecordAnswer> = {},
): Step {
  const whole: ModelReply = { text: 'Done.', calls: [], finish: 'complete', ...said };
  return modelAnswers({ ok: true, model: 'test-model', reply: whole, charge }, fields);
}

export function propose(...calls: (string | ModelCall)[]): Step {
  return reply({
    text: '',
    calls: calls.map((it) => (typeof it === 'string' ? { tool: it, args: {} } : it)),
  });
}

export function modelFails(
  { charge, ...failure }: Partial<ModelFailure> & { charge?: Charge } = {},
  fields: Partial<RecordAnswer> = {},
): Step {
  const whole: ModelFailure = { kind: 'transient', message: 'The model is busy.', ...failure };
  return modelAnswers({ ok: false, model: 'test-model', failure: whole, charge }, fields);
}

export function hold(amount: string, holdId = 0): Hold {
  return { budget: 'money', key: '', window: 'total', amount, holdId };
}

export function claimModel(estimate: Hold, answerId = 'answer-1-1'): Step {
  return ({ state }) => {
    const call = { step: state.step + 1, attempt: state.model.failures + 1, answerId };
    return {
      type: 'claim_model',
      ...call,
      estimateUsd: estimate.amount,
      hold: estimate,
      round: state.billing.round,
    };
  };
}

type Judging = Partial<FundedVerdict> & { call?: number };

function verdict(result: VerdictResult, reason: string, { call, ...fields }: Judging = {}): Step {
  return (run) => {
    const { callId, round } = run.call(call);
    const judged = { callId, round, result, reason, judgedAt: run.now, spend: [], holds: [], ...fields };
    return { type: 'record_verdicts', verdicts: [judged] };
  };
}

export const allow = (fields?: Judging): Step => verdict('allowed', 'fine', fields);
export const review = (fields?: Judging): Step => verdict('review', 'too much', fields);
export const deny = (fields?: Judging): Step => verdict('denied', 'no consent', fields);
export const needs = (name: string): Step => deny({ needs: name });

interface Attempting {
  call?: number;
  attempt?: number;
  claimant?: string;
}

export function claim({ call, attempt, claimant = 'executor-1' }: Attempting = {}): Step {
  return (run) => {
    const { callId, attempts } = run.call(call);
    return { type: 'claim_call', callId, attempt: attempt ?? attempts.length + 1, claimant };
  };
}

/** Waits until the call may be tried again, and claims it. */
export const claimRetry: Step = (run) => {
  const { phase } = run.call();
  if (phase.is === 'granted') run.now = phase.readyAt;
  return claim()(run);
};

export function report(
  outcome: ToolOutcome,
  { call, attempt, claimant = 'executor-1' }: Attempting = {},
): Step {
  return (run) => {
    const { callId, attempts } = run.call(call);
    return { type: 'record_outcome', callId, attempt: attempt ?? attempts.length, claimant, outcome };
  };
}

export const ok = (result: Json = 'done'): ToolOutcome => ({ status: 'ok', result });
export const BUSY = { status: 'failed', error: 'It is busy.', transient: true } satisfies ToolOutcome;
export const REFUSED = { status: 'failed', error: 'It refused.', transient: false } satisfies ToolOutcome;
export const LOST = { status: 'unknown', error: 'The reply was lost.' } satisfies ToolOutcome;

/** A run whose one call is being performed. */
export function running(call: string | ModelCall, judged?: Judging): Step[] {
  return [start(), propose(call), allow(judged), claim()];
}

/** One whole step, with one call that succeeds. */
export function performs(call: string | ModelCall, result?: Json): Step[] {
  return [propose(call), allow(), claim(), report(ok(result))];
}

/** Answers the first read that is due: a lookup, a context source or a check. */
export function lookedUp(outcome: ToolOutcome, fields: Partial<RecordRead> = {}): Step {
  return (run) => {
    const task = run.due().find((work) => work.kind === 'read_requested');
    if (task === undefined) throw new Error('No read is due.');
    return { type: 'record_read', taskId: task.id, args: {}, outcome, ...fields };
  };
}

export const checked = (passed: boolean, outcome = ok(null)): Step => lookedUp(outcome, { happened: passed });

export function chooseStage(stage: string, applies: CommandOf<'choose_stage'>['applies']): Step {
  return command({ type: 'choose_stage', stage, applies });
}

export const takeSlot: Step = ({ state }) => ({ type: 'take_slot', ticket: state.slot.ticket });

/** How the child run of a call stands. Unless told, it has completed. */
export function childIs({
  call,
  inDoubt = false,
  settlesAt,
  ...fields
}: Partial<Summary> & { call?: number; inDoubt?: boolean; settlesAt?: number } = {}): Step {
  return (run) => {
    const blank = blankSummary(childRunIdOf(run.state, run.call(call)) ?? '', 1);
    const child: Summary = {
      ...blank,
      definition: 'helper',
      status: 'completed',
      outcome: 'Helped.',
      ...fields,
    };
    return { type: 'record_child', callId: run.call(call).callId, child, inDoubt, settlesAt };
  };
}

/** The ledger finds that the latest attempt can no longer land. */
export const settled: Step = (run) => {
  const { callId, attempts } = run.call();
  return { type: 'settle_call', callId, attempt: attempts.length };
};

/** What the reconciler found. Undefined means that its condition could not be evaluated. */
export function reconciled(happened: boolean | undefined, outcome = ok([])): Step {
  return (run) => {
    const { callId, attempts, readings } = run.call();
    return {
      type: 'record_read',
      taskId: `${callId}-reconcile-${attempts.length}-${readings}`,
      args: {},
      outcome,
      happened,
    };
  };
}

/** `approval` counts from 1, and is the latest unless told. */
export function person(
  decision: Decision,
  { approval, ...fields }: Partial<CommandOf<'decide_approval'>> & { approval?: number } = {},
): Step {
  return ({ state }) => {
    const approvalId = approvalIdOf(state.summary.runId, approval ?? state.counts.approvals);
    return { type: 'decide_approval', approvalId, decision, actor: BOB, ...fields };
  };
}
