import {
  asText,
  isFinalRefusal,
  LIMITS,
  messageOf,
  shorten,
  unlessGone,
  type ToolOutcome,
} from '@belay/contracts';
import {
  childRunIdOf,
  findCall,
  precedentsToPass,
  requesterOf,
  resultIntent,
  traceparentOf,
  viaOf,
  withdrawalOutcome,
  type Call,
  type CommandOf,
  type RunState,
} from '@belay/core';
import type { Admission } from '../admission/admission.ts';
import type { Runs } from '../runs/runs.ts';

/** What a call in the background has to do with the other turns of its thread. Each step is safe to repeat. */
export class PendingCalls {
  readonly #runs: Runs;
  readonly #admission: Admission;

  constructor(runs: Runs, admission: Admission) {
    this.#runs = runs;
    this.#admission = admission;
  }

  /** The turn's id follows from the call's, so any number of ledgers start one turn. The call is closed only then. */
  async startResultTurn(run: RunState, callId: string): Promise<void> {
    const call = findCall(run, callId);
    if (call === undefined) return;
    const closing = await this.#admit(run, call);
    await this.#runs.execute(run.summary.runId, { type: 'record_result_turn', callId, closing });
  }

  async #admit(run: RunState, call: Call): Promise<CommandOf<'record_result_turn'>['closing']> {
    const { summary, origin, input } = run;
    const { runId, definition, thread, metadata } = summary;
    const { callId, tool } = call;
    const via = viaOf(run);
    const { text, attachments } = resultIntent(call);
    try {
      const turn = await this.#admission.admit({
        intent: {
          definition,
          id: `${callId}-result`,
          intent: text,
          input,
          thread,
          metadata,
          onBehalfOf: origin.onBehalfOf,
        },
        attachments,
        actor: requesterOf(run),
        derivedId: true,
        resultOf: {
          runId,
          callId,
          tool,
          depth: (origin.resultOf?.depth ?? 0) + 1,
          ...(run.provenance.tainted && { tainted: true }),
          ...(via && { via }),
        },
        precedents: precedentsToPass(run),
        signalIds: run.signalIds,
        traceparent: traceparentOf(run),
      });
      return { resultRunId: turn.summary.runId };
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      return { error: shorten(messageOf(error), LIMITS.errorLength) };
    }
  }

  /** Performs a call of `withdraw`. It reaches only the run's own calls, and those that its turn was told of. */
  async withdraw(run: RunState, { judgedArgs }: Call): Promise<ToolOutcome> {
    const callId = asText(judgedArgs['callId'] ?? null);
    const by = run.summary.runId;
    const runId = run.background.earlier.find((it) => it.callId === callId)?.runId ?? by;
    await this.#runs.execute(runId, { type: 'withdraw_call', callId, by }).catch(unlessGone);
    // A command that changes nothing may have been decided on an older state.
    const state = await this.#runs.kept(runId);
    if (state === undefined) return withdrawalOutcome(undefined, undefined, by);
    const call = findCall(state, callId);
    const childId = call?.background && call.attempts.length > 0 ? childRunIdOf(state, call) : undefined;
    if (childId === undefined || !(await this.#runs.kept(childId)))
      return withdrawalOutcome(call, undefined, by);
    await this.#runs.execute(childId, { type: 'withdraw_child', by });
    return withdrawalOutcome(call, (await this.#runs.load(childId)).state, by);
  }
}
