import { messageOf, type ToolOutcome } from '@belay/contracts';
import { CLAIM_GRACE_MS, settlesWithinOf, toolOf } from '@belay/core';
import { asWorker, isStale, unlessStale, type InHand, type WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { attempt, TimeoutError, type Attempt } from './attempt.ts';
import { LateReplies } from './late-replies.ts';

type ExecutionWork = InHand<'execution_requested'>;

const TOO_LATE: ToolOutcome = {
  status: 'failed',
  error: 'It was not started, because too little time was left before its deadline.',
  transient: true,
};
const UNANSWERED: ToolOutcome = { status: 'unknown', error: 'No reply came.', unanswered: true };

/** Claims one granted call, performs it, and reports. Nothing starts before the claim is on disk. */
export class Executor {
  readonly #kit: WorkerKit;
  readonly #tools: Tools;
  readonly #lateReplies: LateReplies;

  constructor(kit: WorkerKit, tools: Tools) {
    this.#kit = kit;
    this.#tools = tools;
    this.#lateReplies = new LateReplies(kit.platform);
  }

  execute(work: ExecutionWork): Promise<void> {
    const { aborts, quarantine } = this.#kit;
    return quarantine.run(work.crashes ?? 0, work.slot, () =>
      aborts.during(work.runId, (controller) => this.#execute(work, controller)),
    );
  }

  async #execute(work: ExecutionWork, controller: AbortController): Promise<void> {
    const { runs, ledger, platform } = this.#kit;
    const { clock, logger } = platform;
    const { runId, callId } = work;
    const { definition } = await runs.definition(work.definition, work.definitionVersion, asWorker(work));
    const claimed = { runId, callId, attempt: work.attempt, claimant: platform.uniqueId() };

    // Counting from before the request can only put the deadline too early.
    const firstAskedAt = clock.elapsed();
    let askedAt = firstAskedAt;
    const onSend = (): void => void (askedAt = clock.elapsed());
    const report = (outcome: ToolOutcome): Promise<void> => this.#kit.report(work, { ...claimed, outcome });
    const { args, idempotencyKey, remainingMs, ...claim } = await ledger
      .ask('claim_call', { ...claimed, tool: work.tool }, { ...asWorker(work), onSend })
      .catch(async (error: unknown) => {
        // An earlier try may have been granted, its answer lost. Only this process knows that nothing was started.
        // Usually the claim is another's, and this report is refused too.
        if (isStale(error)) await report(TOO_LATE).catch(unlessStale);
        throw error;
      });
    const tool = toolOf(definition, claim.tool);

    // A claim that an earlier try won is as old as that try, whatever a stepped clock makes of its deadline.
    const latest = claim.repeated ? firstAskedAt + tool.timeoutMs + CLAIM_GRACE_MS : Infinity;
    if (clock.elapsed() + tool.timeoutMs > Math.min(askedAt + remainingMs, latest)) {
      await report(TOO_LATE);
      return;
    }
    const onLate = (outcome: ToolOutcome): void =>
      void report(outcome).catch((error: unknown) =>
        logger.warn({ runId, callId }, `A late result was lost: ${messageOf(error)}`),
      );
    const invocation = {
      args,
      given: claim.given,
      parsed: claim.parsed,
      runId,
      callId,
      attempt: work.attempt,
      idempotencyKey,
      workspace: definition.workspace,
      masked: definition.privacy?.mask !== undefined,
      earlierCommands: claim.earlierCommands,
    };
    const planned = { tool, invocation, controller, onLate };
    const attempted = await (tool.effect === 'read'
      ? attempt(this.#tools, clock, planned)
      : this.#write(planned));
    await report(attempted);
  }

  /** A write that times out may still land, so its request stays open for the reply. */
  async #write({ tool, invocation, controller, onLate }: Attempt): Promise<ToolOutcome> {
    const { clock, writes } = this.#kit.platform;
    const { signal } = controller;
    const hangUp = new AbortController();
    signal.addEventListener('abort', () => {
      if (signal.reason instanceof TimeoutError)
        this.#lateReplies.listen(hangUp, settlesWithinOf(tool), () => onLate?.(UNANSWERED));
      else hangUp.abort(signal.reason);
    });
    writes?.begin();
    return attempt(this.#tools, clock, {
      tool,
      invocation: { ...invocation, hangUp: hangUp.signal },
      controller,
      onLate(outcome): void {
        hangUp.abort();
        onLate?.(outcome);
      },
    }).finally(() => writes?.end());
  }
}
