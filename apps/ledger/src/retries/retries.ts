import { attachmentsOf, conflictIfGone, RefusedError, type RequestOf, type Summary } from '@belay/contracts';
import {
  allCalls,
  childrenOf,
  precedentsToPass,
  refuseRetry,
  requesterOf,
  retryPointOf,
  traceparentOf,
  type RunState,
} from '@belay/core';
import type { Applicant } from '../admission/admission.ts';
import type { Control } from '../control/control.ts';
import { loadOwned } from '../runs/may-steer.ts';
import type { RunApi } from '../runs/run-api.ts';
import type { Runs } from '../runs/runs.ts';
import type { Sequels } from '../sequels/sequels.ts';

interface Dependencies {
  readonly runs: Runs;
  readonly runApi: RunApi;
  readonly control: Control;
  readonly sequels: Sequels;
}

/** Starts the run that goes on from one which failed or stopped. */
export class Retries {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
    deps.sequels.define('retry', (run, { intentId }) => Promise.resolve(applicantFor(run, intentId)));
  }

  async retry(request: RequestOf<'retry_run'>): Promise<Summary> {
    const { runs, runApi, control, sequels } = this.#deps;
    const { runId, actor } = request;
    const run = await loadOwned(runs, control, request, 'retrying');
    const isResend = run.sequels.length > 0;
    const cannot = conflictIfGone(`Run ${runId} cannot be retried without its children`);
    const descendants = await this.#descendantsOf(run).catch(cannot);
    const refusal = isResend ? undefined : refuseRetry(run, descendants);
    if (refusal) throw new RefusedError(refusal);
    const ask = (): Promise<RunState> => sequels.request(runId, { kind: 'retry', actor });
    return (await runApi.withRoom(run.summary, ask, () => Promise.resolve(isResend))).summary;
  }

  /** Children nest only a few deep. */
  async #descendantsOf(run: RunState): Promise<RunState[]> {
    const { runs } = this.#deps;
    const found: RunState[] = [];
    for (const runId of allCalls(run).flatMap((call) => childrenOf(run, call))) {
      const child = (await runs.exists(runId)) ? (await runs.load(runId)).state : undefined;
      if (child?.origin.parent) found.push(child, ...(await this.#descendantsOf(child)));
    }
    return found;
  }
}

/** A fork from the run's end, on the latest version, that stays in the thread and belongs to the same requester. */
function applicantFor(run: RunState, id: string): Applicant {
  const { summary, origin, intent, input, messages } = run;
  const { runId, definition, thread, metadata } = summary;
  const attachments = messages.slice(0, 1).flatMap(attachmentsOf);
  return {
    intent: { definition, id, intent, input, thread, metadata, onBehalfOf: origin.onBehalfOf },
    ...(attachments.length > 0 && { attachments }),
    actor: requesterOf(run),
    retryOf: runId,
    fork: { origin: retryPointOf(run), seq: run.lastSeq, model: origin.use },
    reviewWrites: origin.reviewWrites,
    precedents: precedentsToPass(run),
    traceparent: traceparentOf(run),
  };
}
