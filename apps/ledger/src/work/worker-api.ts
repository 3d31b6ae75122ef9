import {
  refuse,
  RefusedError,
  type Claim,
  type ReplyOf,
  type RequestOf,
  type Verdict,
} from '@belay/contracts';
import {
  awaitsStep,
  commandsRun,
  findCall,
  givenArgs,
  hasRivals,
  idempotencyKeyOf,
  isFreeToMove,
  latePurpose,
  unpaidHolds,
  toolOf,
  type Call,
  type RunCommand,
  type RunState,
} from '@belay/core';
import { reachUnder } from '@belay/policy';
import type { Platform } from '@belay/service';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { Background } from '../background.ts';
import type { Control } from '../control/control.ts';
import type { Fences } from '../conversations/fences.ts';
import type { Runs } from '../runs/runs.ts';
import type { BudgetLine } from '../budgets/budget-line.ts';
import type { Budgets } from '../budgets/budgets.ts';
import type { Successors } from '../runs/successors.ts';
import type { SharedReviews } from './shared-reviews.ts';
import type { Claims } from './claims.ts';

type Progress = ReplyOf<'record_answer'>;

interface Dependencies {
  readonly platform: Platform;
  readonly background: Background;
  readonly control: Control;
  readonly runs: Runs;
  readonly budgets: Budgets;
  readonly budgetLine: BudgetLine;
  readonly successors: Successors;
  readonly sharedReviews: SharedReviews;
  readonly claims: Claims;
  readonly fences: Fences;
}

/** What workers ask of the ledger. */
export class WorkerApi {
  readonly #deps: Dependencies;
  readonly #dispatcher: Dispatcher;

  constructor(deps: Dependencies, dispatcher: Dispatcher) {
    this.#deps = deps;
    this.#dispatcher = dispatcher;
  }

  /**
   * Executes a worker's command. If it is a repeat, the ledger that first took it may have died, so what is due is
   * announced again.
   */
  async record(runId: string, command: RunCommand): Promise<Progress> {
    return { status: (await this.#record(runId, command)).summary.status };
  }

  /** Where a halt, a later version or another run has a say, only the answer is stored, and its calls are checked from the log. */
  async recordCheckedAnswer({ runId, ...checked }: RequestOf<'record_checked_answer'>): Promise<Progress> {
    const { runs, control, successors } = this.#deps;
    const { state } = await runs.cached(runId);
    const objection =
      control.obstacle(state, [undefined]) ?? (await successors.over(state, checked.verdicts));
    const calls = checked.report.answer.ok ? checked.report.answer.reply.calls : [];
    const needsFence =
      reachUnder(state, calls) === 'whole' && hasRivals(state, checked.verdicts[0]?.runsSeen);
    const verdicts = objection === undefined && !needsFence ? checked.verdicts : [];
    return this.record(runId, { type: 'record_checked_answer', ...checked, verdicts });
  }

  async recordVerdicts({ runId, verdicts }: RequestOf<'record_verdicts'>): Promise<Progress> {
    const { runs, successors, fences } = this.#deps;
    const cached = await runs.cached(runId);
    const isAsJudged = verdicts.every(({ judgedOn }) => judgedOn === cached.head.seq);
    const { state } = isAsJudged ? cached : await runs.load(runId);
    const successor = await successors.over(state, verdicts);
    const after = await fences.record({ state, verdicts, successor }, (...given) => this.#fund(...given));
    return { status: after.summary.status };
  }

  /** Reserves what the verdicts spend, and then stores them. */
  async #fund(state: RunState, verdicts: Verdict[], fencedAt?: number): Promise<RunState> {
    const { budgets, background, sharedReviews } = this.#deps;
    const { runId } = state.summary;
    const spending = verdicts.some(({ spend }) => spend.length > 0);
    const sharedWith = await sharedReviews.otherHolder(runId, verdicts);
    if (!spending) {
      const free = verdicts.map((it) => ({ ...it, holds: [], sharedWith }));
      return this.#record(runId, { type: 'record_verdicts', verdicts: free, fencedAt });
    }

    const funded = [];
    for (const verdict of verdicts) funded.push(await budgets.fund(state, verdict));
    const after = await this.#record(runId, { type: 'record_verdicts', verdicts: funded, fencedAt });
    const unpaid = funded.filter(({ exhausted }) => exhausted).flatMap(({ spend }) => spend);
    if (unpaid.length > 0)
      background.start({ runId }, budgets.settleFor(after, budgets.places(after, unpaid)));
    return after;
  }

  /** As with a grant, the budget comes first: a crash between the two appends leaves the amount held. */
  async recordOutcome({ runId, ...report }: RequestOf<'record_outcome'>): Promise<Progress> {
    const { runs } = this.#deps;
    const given = report.outcome.status === 'ok' ? report.outcome.attachments : undefined;
    const attachments = given?.length
      ? await runs.keep((await runs.cached(runId)).state.pinned, given)
      : undefined;
    const command = { type: 'record_outcome', ...report, attachments } as const;
    const state = await this.#record(runId, command);
    const unpaid = unpaidHolds(state, report);
    if (unpaid.length === 0) return { status: state.summary.status };
    const holds = await this.#deps.budgets.charge(state, unpaid, latePurpose(report));
    return this.record(runId, { ...command, holds });
  }

  async claimCall({ runId, ...claim }: RequestOf<'claim_call'>): Promise<Claim> {
    const { callId, attempt, claimant } = claim;
    let repeated = false;
    const state = await this.#deps.claims.make(runId, { type: 'claim_call', ...claim }, (run) => {
      const before = findCall(run, callId);
      repeated = before?.attempts.length === attempt;
      return before?.tool;
    });
    const call = findCall(state, callId);
    if (call?.phase.is !== 'running' || call.attempts[attempt - 1]?.claimant !== claimant)
      throw blocked(runId);
    return {
      tool: call.tool,
      args: call.judgedArgs,
      ...toParse(state, call),
      idempotencyKey: idempotencyKeyOf(call),
      repeated,
      remainingMs: call.phase.deadline - Math.max(this.#deps.platform.clock.now(), state.changedAt),
      earlierCommands: commandsRun(state),
    };
  }

  async claimModel({ runId, ...claim }: RequestOf<'claim_model'>): Promise<Progress> {
    const { runs, budgetLine } = this.#deps;
    const { state } = await runs.load(runId);
    const { budget } = state.pinned.definition.model;
    // A run that held an estimate while it queued could keep those ahead of it from ever finishing.
    if (budget === undefined || !awaitsStep(state, claim.step) || !isFreeToMove(state)) throw blocked(runId);
    const isClaimed = (run: RunState): boolean =>
      run.billing.claims.some((it) => it.answerId === claim.answerId);
    if (isClaimed(state)) return { status: state.summary.status };
    const round = state.billing.round;
    const reserved = await budgetLine.reserve(state, budget, claim.estimateUsd);
    // The planner drops the work, which is announced anew when the run's turn comes.
    if (reserved === 'waiting') throw blocked(runId);
    if (!Array.isArray(reserved)) {
      if (claim.canShrink) throw new RefusedError(refuse('forbidden', reserved.reason));
      await runs.execute(runId, { type: 'deny_model', step: claim.step, reason: reserved.reason });
      throw blocked(runId);
    }
    const [hold] = reserved;
    const after =
      hold &&
      (await this.#deps.claims.make(runId, { type: 'claim_model', ...claim, hold, round }, () => undefined));
    if (after === undefined || !isClaimed(after)) throw blocked(runId);
    return { status: after.summary.status };
  }

  async #record(runId: string, command: RunCommand): Promise<RunState> {
    const { state, changed } = await this.#deps.runs.execute(runId, command);
    if (!changed) this.#deps.background.start({ runId }, this.#dispatcher.look(runId));
    return state;
  }
}

function toParse({ pinned: { definition } }: RunState, call: Call): Pick<Claim, 'given' | 'parsed'> {
  if (toolOf(definition, call.tool).connection.kind !== 'code') return {};
  const given = givenArgs(definition, call);
  return given === call.judgedArgs ? {} : { given, parsed: call.parsed !== undefined };
}

function blocked(runId: string): RefusedError {
  return new RefusedError(refuse('conflict', `Run ${runId} is halted, or has moved on.`));
}
