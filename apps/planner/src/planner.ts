import {
  hasEnded,
  named,
  RefusedError,
  type ModelAnswer,
  type ModelConfig,
  type Prompt,
  type WorkOf,
} from '@belay/contracts';
import { assemblePrompt, decimalOf, promptHash, type RunState } from '@belay/core';
import type { Models } from '@belay/models';
import { screenCall } from '@belay/policy';
import { asWorker, sleep, type WorkerKit } from '@belay/service';
import { earlierMessages } from './thread-history.ts';

type PlanWork = WorkOf<'plan_requested'>;

const BUDGET_PAUSE_MS = 250;

/** Makes one model call for one step, and reports what came of it. Whether to try again is the core's decision. */
export class Planner {
  readonly #kit: WorkerKit;
  readonly #models: Models;

  constructor(kit: WorkerKit, models: Models) {
    this.#kit = kit;
    this.#models = models;
  }

  plan(work: PlanWork): Promise<void> {
    return this.#kit.aborts.during(work.runId, ({ signal }) => this.#plan(work, signal));
  }

  async #plan(work: PlanWork, signal: AbortSignal): Promise<void> {
    const { runs, ledger, platform } = this.#kit;
    const run = await runs.awaiting(work);
    if (run === undefined) return;
    const config = modelOf(run);
    const prompt = assemblePrompt(run, await earlierMessages(run, runs, asWorker(work)));
    const call = { runId: work.runId, step: work.step, attempt: work.attempt, answerId: platform.uniqueId() };

    const unpayable =
      run.pinned.definition.model.budget && (await this.#reserve(work, { ...call, config, prompt }, signal));
    const startedAt = platform.clock.elapsed();
    const answer = unpayable || (await this.#models.complete(config, prompt, { signal }));
    // A call cut off by a shutdown is no failure of the model's. Another planner will make it.
    if (!answer.ok) platform.closing.throwIfAborted();

    const durationMs = Math.round(platform.clock.elapsed() - startedAt);
    const report = {
      ...call,
      use: config.name,
      promptHash: promptHash(prompt),
      durationMs,
      answer: screened(run, answer),
    };
    const { status } = await ledger.ask('record_answer', report, asWorker(work));
    if (hasEnded(status) && run.summary.thread === null) runs.forget(work.runId);
  }

  /** Reserves an upper estimate of the call's cost. Returns a failure if there can be none. */
  async #reserve(
    work: PlanWork,
    { config, prompt, answerId }: { config: ModelConfig; prompt: Prompt; answerId: string },
    signal: AbortSignal,
  ): Promise<ModelAnswer | undefined> {
    const { ledger, platform } = this.#kit;
    const estimate = await this.#models.estimateUsd(config, prompt);
    if (estimate === null) {
      const message = `The price of model ${config.name} is unknown, so it cannot be paid from a budget; set its price.`;
      return { ok: false, model: config.name, failure: { kind: 'setup', message } };
    }
    const claim = {
      runId: work.runId,
      step: work.step,
      attempt: work.attempt,
      answerId,
      estimateUsd: decimalOf(estimate),
    };
    // Ends when other calls settle, or when the run does: its time-out still counts.
    for (;;) {
      try {
        await ledger.ask('claim_model', claim, asWorker(work));
        return undefined;
      } catch (error) {
        if (!(error instanceof RefusedError) || error.refusal.code !== 'overloaded') throw error;
        platform.closing.throwIfAborted();
        await sleep(platform.clock, BUDGET_PAUSE_MS, signal);
      }
    }
  }
}

function modelOf({ pinned: { definition } }: RunState): ModelConfig {
  const config = named(definition.models, definition.model.use);
  if (config === undefined)
    throw new Error(`Definition ${definition.name} holds no model ${definition.model.use}.`);
  return config;
}

function screened({ pinned }: RunState, answer: ModelAnswer): ModelAnswer {
  if (!answer.ok) return answer;
  return {
    ...answer,
    reply: { ...answer.reply, calls: answer.reply.calls.map((call) => screenCall(pinned.definition, call)) },
  };
}
