import {
  hasEnded,
  RefusedError,
  type ModelAnswer,
  type ModelConfig,
  type Prompt,
  type RecordAnswer,
  type RefusalCode,
  type ReplyCap,
} from '@belay/contracts';
import {
  assemblePrompt,
  checksAnswers,
  compactToFit,
  decimalOf,
  outputToEnforce,
  reachFor,
  promptHash,
  threadHistory,
  withCarried,
  type RunState,
  type ThreadHistory,
} from '@belay/core';
import { withCap, withOutput, type Models } from '@belay/models';
import { canBeJudgedAtOnce, chooseModel, ConversationReader, withInstructions } from '@belay/policy';
import { asWorker, onErased, reportThroughGuard, type InHand, type WorkerKit } from '@belay/service';
import { AttachmentReader } from './attachment-reader.ts';
import { examined } from './examine.ts';
import { LiveTexts } from './live-text.ts';
import { askWithin, capsFor, type Caps } from './reply-cap.ts';

type PlanWork = InHand<'plan_requested'>;

interface ModelCall {
  readonly config: ModelConfig;
  readonly prompt: Prompt;
  readonly answerId: string;
}

/** The cap that the request must carry, or the failure that stands for a call that cannot be paid for. */
interface Reserved {
  readonly cap?: ReplyCap | undefined;
  readonly unpayable?: ModelAnswer;
}

/** Makes one model call for one step, and reports what came of it. Whether to try again is the core's decision. */
export class Planner {
  readonly #kit: WorkerKit;
  readonly #models: Models;
  readonly #conversations = new ConversationReader();
  readonly #attachments: AttachmentReader;
  readonly #liveTexts: LiveTexts;

  constructor(kit: WorkerKit, models: Models) {
    this.#kit = kit;
    onErased(kit.platform, ({ runIds }) => this.#conversations.forget(runIds));
    this.#models = models;
    this.#attachments = new AttachmentReader(kit.ledger);
    onErased(kit.platform, ({ contents }) => this.#attachments.forget(contents));
    this.#liveTexts = new LiveTexts(kit.platform);
  }

  plan(work: PlanWork): Promise<void> {
    return this.#kit.take(work, (run, { signal }) => this.#plan(work, run, signal));
  }

  async #plan(work: PlanWork, found: RunState, signal: AbortSignal): Promise<void> {
    const { runs, platform } = this.#kit;
    const reach = reachFor(found.pinned.definition.model.routes?.map(({ when }) => when) ?? []);
    const routed = await this.#conversations.read(found, reach, runs.fromStore(asWorker(work)));
    const { config, reason } = chooseModel(routed, platform.clock.now());
    const turns = [found];
    const thread = await threadHistory(found, async (runId) => {
      const turn = await runs.ended(runId, asWorker(work));
      turns.push(turn);
      return turn;
    });
    const run = await this.#fitted(work, withCarried(found, thread), thread, config);
    if (run === undefined) return;
    const { earlier } = thread;
    const assembled = assemblePrompt(withInstructions(run), earlier);
    const prompt = await this.#attachments.fill(assembled, turns, asWorker(work));
    const call = { step: work.step, attempt: work.attempt, answerId: platform.uniqueId() };
    const output = outputToEnforce(run);

    const caps = await capsFor(run, config, this.#models);
    const { cap: reserved, unpayable }: Reserved = run.pinned.definition.model.budget
      ? await this.#reserve(work, { ...call, config: withOutput(config, output) ?? config, prompt }, caps)
      : { cap: caps[0] };
    const startedAt = platform.clock.elapsed();
    const ask = (onText?: (text: string) => void): ReturnType<typeof askWithin> =>
      askWithin(
        reserved,
        async (tried) =>
          unpayable ?? this.#models.complete(config, prompt, { signal, cap: tried, output, onText }),
      );
    const isHeld = checksAnswers(run.pinned.definition);
    const { answer, cap } = await (isHeld ? ask() : this.#liveTexts.during(work, ask));
    // A call cut off by a shutdown is no failure of the model's. Another planner will make it.
    if (!answer.ok) platform.closing.throwIfAborted();
    const durationMs = Math.round(platform.clock.elapsed() - startedAt);

    await this.#report(work, run, {
      ...call,
      use: config.name,
      reason,
      compactions: run.context.compactions,
      promptHash: promptHash(assembled),
      ...(cap && { cap }),
      durationMs,
      ...examined({ run, earlier, prompt }, answer),
    });
  }

  /** Going through a guard saves an append. If that fails in any way, the ledger gets the report directly. */
  async #report(work: PlanWork, run: RunState, report: RecordAnswer): Promise<void> {
    const { runs, ledger, platform } = this.#kit;
    const { runId, owner, traceparent } = work;
    const request = { runId, ledger: work.ledger, owner, traceparent, report };
    if (canBeJudgedAtOnce(run.pinned.definition, report) && (await reportThroughGuard(platform, request)))
      return;
    const { status } = await ledger.ask('record_answer', { runId, ...report }, asWorker(work));
    if (hasEnded(status) && run.summary.thread === null) runs.forget(runId);
  }

  /** The run with its conversation cut to the model's window. The cut is logged first, so the prompt can be rebuilt. */
  async #fitted(
    work: PlanWork,
    run: RunState,
    thread: ThreadHistory,
    config: ModelConfig,
  ): Promise<RunState | undefined> {
    const compaction = compactToFit(withInstructions(run), thread.earlier, config.contextWindow);
    if (compaction === undefined) return run;
    const request = { runId: work.runId, step: work.step, compactions: run.context.compactions, compaction };
    await this.#kit.ledger.ask('record_compaction', request, asWorker(work));
    const after = await this.#kit.runs.awaiting({ ...work, again: true });
    return after && withCarried(after, thread);
  }

  /** Reserves an upper estimate of the call's cost, under the largest of the caps that the budget can pay for. */
  async #reserve(work: PlanWork, call: ModelCall, caps: Caps): Promise<Reserved> {
    const { config, prompt, answerId } = call;
    const [cap, smaller, ...smallest] = caps;
    const estimate = await this.#models.estimateUsd(withCap(config, cap), prompt);
    if (estimate === null) {
      const message = `The price of model ${config.name} is unknown, so it cannot be paid from a budget; set its price.`;
      return { unpayable: { ok: false, model: config.name, failure: { kind: 'setup', message } } };
    }
    const { runId, step, attempt } = work;
    const claim = { answerId, estimateUsd: decimalOf(estimate), canShrink: smaller !== undefined };
    try {
      await this.#kit.ledger.ask('claim_model', { runId, step, attempt, ...claim }, asWorker(work));
      return { cap };
    } catch (error) {
      if (smaller === undefined || !isRefusal(error, 'forbidden')) throw error;
      return this.#reserve(work, call, [smaller, ...smallest]);
    }
  }
}

function isRefusal(error: unknown, code: RefusalCode): boolean {
  return error instanceof RefusedError && error.refusal.code === code;
}
