import type { Parent } from '@belay/contracts';
import { findCall, isOpen, turnIsOver, type RunCommand, type RunState } from '@belay/core';
import type { Control } from '../control/control.ts';
import type { Conversations } from '../conversations/conversations.ts';
import type { Runs } from '../runs/runs.ts';
import { overruledGrant, type Successors } from '../runs/successors.ts';

/**
 * Makes every claim, after checking what outside the run's stream may forbid it: a halt, a revoked key, an ended parent
 * or a newer version.
 */
export class Claims {
  readonly #runs: Runs;
  readonly #control: Control;
  readonly #successors: Successors;
  readonly #conversations: Conversations;

  constructor(runs: Runs, control: Control, successors: Successors, conversations: Conversations) {
    this.#conversations = conversations;
    this.#runs = runs;
    this.#control = control;
    this.#successors = successors;
  }

  /**
   * Returns the state after the claim. If it is forbidden, the run is parked or cancelled, or its grant is taken back,
   * instead.
   */
  async make(
    runId: string,
    claim: RunCommand,
    toolOf: (run: RunState) => string | undefined,
  ): Promise<RunState> {
    const orphaned = await this.orphaned((await this.#runs.cached(runId)).state);
    const callId = claim.type === 'claim_call' ? claim.callId : undefined;
    const successor = callId === undefined ? undefined : await this.#successors.of(runId);
    const relatives =
      callId !== undefined && successor
        ? await this.#conversations.relativesFor(runId, callId, successor)
        : undefined;
    await this.#control.refresh();
    const choose = (run: RunState, now: number): RunCommand =>
      orphaned ??
      this.#control.confirmedObstacle(run, toolOf(run)) ??
      (callId !== undefined && successor
        ? overruledGrant({ ...run, relatives }, callId, successor, now)
        : undefined) ??
      claim;
    return (await this.#runs.execute(runId, choose)).state;
  }

  /** The command that cancels this run, if its parent or another ancestor has ended, and did not leave the call pending. */
  async orphaned(run: RunState): Promise<RunCommand | undefined> {
    // The undo that a child asks for itself outlives its parent.
    const parentOf = ({ origin, summary }: RunState): Parent | undefined =>
      origin.parent?.runId === summary.undoOf ? undefined : origin.parent;
    for (let parent = parentOf(run); parent !== undefined;) {
      const state = await this.#runs.kept(parent.runId);
      if (state === undefined) return { type: 'cancel', reason: `Its parent run ${parent.runId} is gone.` };
      const call = findCall(state, parent.callId);
      const isAwaited = !turnIsOver(state) || (call !== undefined && isOpen(call));
      if (!isAwaited) return { type: 'cancel', reason: `Its parent run ${parent.runId} ended.` };
      parent = parentOf(state);
    }
    return undefined;
  }
}
