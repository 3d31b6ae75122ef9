import type { JsonObject, Replay, RequestOf, Within } from '@belay/contracts';
import { Replayer } from '@belay/evidence';
import type { Log } from '@belay/journal';
import { historyOf } from './history.ts';

/** What people ask of a run's past. */
export class ReplayApi {
  readonly #log: Log;

  constructor(log: Log) {
    this.#log = log;
  }

  replay({ runId, within }: RequestOf<'replay_run'>): Promise<Replay> {
    return this.#replayer(within).replay(runId);
  }

  prompt({ runId, within, step, attempt }: RequestOf<'read_prompt'>): Promise<JsonObject> {
    return this.#replayer(within).request(runId, step, attempt);
  }

  #replayer(within: Within): Replayer {
    return new Replayer(historyOf(this.#log.store, this.#log.clock), within);
  }
}
