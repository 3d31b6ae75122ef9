import { isFinalRefusal, LIMITS, messageOf, shorten } from '@belay/contracts';
import { askerOf, owedSequel, type RequestSequel, type RunState, type Sequel } from '@belay/core';
import type { Admission, Applicant } from '../admission/admission.ts';
import type { Runs } from '../runs/runs.ts';

/** What starts a run's sequel. Every ledger must come to the same, from the log alone. It belongs to
 * whoever asked, unless this names another actor. */
export type Application = (
  run: RunState,
  sequel: Sequel,
) => Promise<Omit<Applicant, 'actor'> & Partial<Applicant>>;

/** Starts the run that follows one which has ended. The request is stored first, so after a crash the sweep does the rest. */
export class Sequels {
  readonly #runs: Runs;
  readonly #admission: Admission;
  readonly #applications = new Map<Sequel['kind'], Application>();

  constructor(runs: Runs, admission: Admission) {
    this.#runs = runs;
    this.#admission = admission;
  }

  define(kind: Sequel['kind'], application: Application): void {
    this.#applications.set(kind, application);
  }

  /** Returns the sequel, which an earlier request may have started. Throws `RefusedError` if there can be none. */
  async request(runId: string, request: Omit<RequestSequel, 'type'>): Promise<RunState> {
    const { state } = await this.#runs.execute(runId, { type: 'request_sequel', ...request });
    const sequel = state.sequels.at(-1);
    if (sequel === undefined) throw new Error(`A request left no sequel in run ${runId}.`);
    return sequel.isStarted ? (await this.#runs.load(sequel.sequelId)).state : this.#start(state, sequel);
  }

  /** A refusal is on record in the run, and nobody waits to hear of it. */
  async startOwed(run: RunState): Promise<void> {
    const sequel = owedSequel(run);
    if (sequel === undefined) return;
    await this.#start(run, sequel).catch((error: unknown) => {
      if (!isFinalRefusal(error)) throw error;
    });
  }

  async #start(run: RunState, sequel: Sequel): Promise<RunState> {
    const application = this.#applications.get(sequel.kind);
    if (application === undefined) throw new Error(`This ledger cannot start a run's ${sequel.kind}.`);
    const record = (error?: string): Promise<unknown> =>
      this.#runs.execute(run.summary.runId, { type: 'record_sequel', sequelId: sequel.sequelId, error });
    let started: RunState;
    try {
      const applicant = await application(run, sequel);
      started = await this.#admission.admit({ actor: askerOf(sequel), ...applicant, derivedId: true });
    } catch (error) {
      if (isFinalRefusal(error)) await record(shorten(messageOf(error), LIMITS.errorLength));
      throw error;
    }
    await record();
    return started;
  }
}
