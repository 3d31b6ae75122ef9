import type { CheckAnswer } from '@belay/contracts';
import { ConversationReader, judgeAnswer, judgeStep, reachUnder, toRecord } from '@belay/policy';
import { asWorker, onErased, type InHand, type WorkerKit } from '@belay/service';

/** A verdict rests on the time of day. One that no ledger takes this soon is dropped, and the work is handed on. */
const VERDICT_LIFE_MS = 15_000;
/** Verdicts are one append. With the last call's events on top, it stays under the 1 MiB that every KurrentDB accepts. */
const VERDICT_BYTES = 256 * 1024;

/** Judges the calls that a model has proposed. It holds no secret and reaches nothing but the ledger. */
export class Guard {
  readonly #kit: WorkerKit;
  readonly #conversations = new ConversationReader();

  constructor(kit: WorkerKit) {
    this.#kit = kit;
    onErased(kit.platform, ({ runIds }) => this.#conversations.forget(runIds));
  }

  /**
   * Passes a planner's report on with its verdicts. The run comes from a ledger, since a planner's word for it would
   * decide what is allowed. Nothing is tried twice, because the planner then asks a ledger itself.
   */
  async checkAnswer(request: CheckAnswer): Promise<void> {
    const { runs, ledger, platform } = this.#kit;
    const { runId, report } = request;
    const once = { ...asWorker(request), patienceMs: 0 };
    const own = await runs.latest(request, once);
    const reach = reachUnder(own, report.answer.ok ? report.answer.reply.calls : []);
    const run = await this.#conversations.read(own, reach, runs.fromStore(once));
    const verdicts = judgeAnswer(run, report, platform.clock.now(), VERDICT_BYTES);
    await ledger.ask('record_checked_answer', { runId, report, after: run.lastSeq, verdicts }, once);
  }

  /** Judges calls that are in the log already. */
  check(work: InHand<'check_requested'>): Promise<void> {
    const { runs, ledger, platform } = this.#kit;
    return this.#kit.take(work, async (own) => {
      const run = await this.#conversations.read(own, reachUnder(own), runs.fromStore(asWorker(work)));
      const verdicts = toRecord(judgeStep(run, platform.clock.now(), VERDICT_BYTES));
      await ledger.ask(
        'record_verdicts',
        { runId: work.runId, verdicts },
        { ...asWorker(work), patienceMs: VERDICT_LIFE_MS },
      );
    });
  }
}
