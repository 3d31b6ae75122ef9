import {
  asText,
  isFinalRefusal,
  isJsonObject,
  LIMITS,
  messageOf,
  unlessGone,
  type ToolOutcome,
} from '@belay/contracts';
import {
  allowanceFor,
  awaitsCustomer,
  childIntentIdOf,
  findCall,
  idempotencyKeyOf,
  lastSettlesAt,
  LEDGER,
  precedentsToPass,
  readSkill,
  requesterOf,
  toolOf,
  traceparentOf,
  viaOf,
  type Call,
  type RunState,
} from '@belay/core';
import { unlessStale } from '@belay/service';
import type { Admission } from '../admission/admission.ts';
import type { Claims } from './claims.ts';
import type { Memories } from '../memory/memories.ts';
import type { Runs } from '../runs/runs.ts';
import type { PendingCalls } from './pending-calls.ts';

interface Dependencies {
  readonly runs: Runs;
  readonly claims: Claims;
  readonly admission: Admission;
  readonly memories: Memories;
  readonly pendingCalls: PendingCalls;
}

/** Calls that need only the log: notes, skills, withdrawals and child runs. They pass the guard like any other, and are safe to repeat. */
export class OwnCalls {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async claim(run: RunState, callId: string): Promise<void> {
    const call = findCall(run, callId);
    const claim = {
      type: 'claim_call',
      callId,
      attempt: (call?.attempts.length ?? 0) + 1,
      claimant: LEDGER,
    } as const;
    await this.#deps.claims.make(run.summary.runId, claim, () => call?.tool).catch(unlessStale);
  }

  async follow(run: RunState, callId: string): Promise<void> {
    const call = findCall(run, callId);
    if (call === undefined) return;
    const { connection } = toolOf(run.pinned.definition, call.tool);
    if (connection.kind === 'agent') return this.#followChild(run, call, connection.definition);
    if (connection.kind === 'skill') return this.#record(run, call, readSkill(run, call.judgedArgs));
    if (connection.kind === 'withdraw')
      return this.#record(run, call, await this.#deps.pendingCalls.withdraw(run, call));
    if (connection.kind !== 'memory') return;
    const result = await this.#deps.memories.perform(run, connection.action, call);
    await this.#record(run, call, { status: 'ok', result });
  }

  /** Tells the parent, if there is one, how its child stands. */
  async report(run: RunState): Promise<void> {
    const {
      origin: { parent },
      summary,
      endedInDoubt,
    } = run;
    if (parent)
      await this.#deps.runs
        .execute(parent.runId, {
          type: 'record_child',
          callId: parent.callId,
          child: summary,
          confirm: run.calls.some(awaitsCustomer),
          inDoubt: endedInDoubt,
          tainted: run.provenance.tainted,
          settlesAt: lastSettlesAt(run),
          precedents: precedentsToPass(run),
        })
        .catch(unlessGone);
  }

  async #followChild(run: RunState, call: Call, definition: string): Promise<void> {
    const { summary, origin } = run;
    const parent = {
      runId: summary.runId,
      callId: call.callId,
      depth: (origin.parent?.depth ?? 0) + 1,
      idempotencyKey: idempotencyKeyOf(call),
      ...(run.provenance.tainted && { tainted: true as const }),
      precedents: precedentsToPass(run),
      via: viaOf(run),
    };
    const refuse = (error: string): Promise<void> =>
      this.#record(run, call, { status: 'failed', error, transient: false });
    if (parent.depth > LIMITS.childDepth)
      return refuse(`Child runs may nest only ${LIMITS.childDepth} deep.`);

    const { intent = '', input } = call.judgedArgs;
    // The child acts for whoever asked for the parent, so that revocation and separate approvals hold for it too.
    const applicant = {
      intent: {
        definition,
        id: childIntentIdOf(call),
        intent: asText(intent),
        input: isJsonObject(input) ? input : {},
        onBehalfOf: origin.onBehalfOf,
      },
      actor: requesterOf(run),
      parent,
      traceparent: traceparentOf(run),
      allowance: allowanceFor(run, call),
      reviewWrites: origin.reviewWrites,
    };
    let child: RunState;
    try {
      child = await this.#deps.admission.admit(applicant);
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      return refuse(messageOf(error));
    }
    // Someone may have taken the id first, for a run of their own.
    if (child.origin.parent?.callId !== call.callId) return refuse('Its run id is taken.');
    // A parent that ended while its child was being started found no child to cancel.
    const orphaned = await this.#deps.claims.orphaned(child);
    if (orphaned) child = (await this.#deps.runs.execute(child.summary.runId, orphaned)).state;
    return this.report(child);
  }

  async #record({ summary }: RunState, { callId, attempts }: Call, outcome: ToolOutcome): Promise<void> {
    const command = {
      type: 'record_outcome',
      callId,
      attempt: attempts.length,
      claimant: LEDGER,
      outcome,
    } as const;
    await this.#deps.runs.execute(summary.runId, command);
  }
}
