import { messageOf, type ToolOutcome, type WorkOf } from '@belay/contracts';
import { toolOf } from '@belay/core';
import { asWorker, isStale, unlessStale, type WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { attempt } from './attempt.ts';

type ExecutionWork = WorkOf<'execution_requested'>;

/** How far apart the clocks of two ledgers may be. */
const MOST_CLOCK_DIFFERENCE_MS = 2000;

const TOO_LATE: ToolOutcome = {
  status: 'failed',
  error: 'It was not started, because too little time was left before its deadline.',
  transient: true,
};

/** Claims one granted call, performs it, and reports. Nothing starts before the claim is on disk. */
export class Executor {
  readonly #kit: WorkerKit;
  readonly #tools: Tools;

  constructor(kit: WorkerKit, tools: Tools) {
    this.#kit = kit;
    this.#tools = tools;
  }

  execute(work: ExecutionWork): Promise<void> {
    const { aborts, quarantine } = this.#kit;
    return quarantine.run(work.crashes ?? 0, () =>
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
    let askedAt = 0;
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

    // A ledger whose clock is ahead asks the reconciler early, and the tool must have finished by then.
    const marginMs = tool.reconcile ? MOST_CLOCK_DIFFERENCE_MS : 0;
    if (clock.elapsed() + tool.timeoutMs + marginMs > askedAt + remainingMs) {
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
      earlierCommands: claim.earlierCommands,
    };
    const attempted = await attempt(this.#tools, clock, { tool, invocation, controller, onLate });
    await this.#kit.gather();
    await report(attempted);
  }
}
