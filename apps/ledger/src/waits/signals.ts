import {
  LIMITS,
  refuse,
  RefusedError,
  wellFormed,
  type Json,
  type Within,
  type RequestOf,
  type SignalIdEvent,
  type SignalReceipt,
} from '@belay/contracts';
import {
  signalDigest,
  signalIdDecider,
  signalIdStream,
  signalStream,
  type SignalIdCommand,
  type SignalIdState,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Masks } from '../masking/masks.ts';
import type { Waits } from './waits.ts';
import type { Names } from '../store/names.ts';

/** Placeholders may be longer than what they replace, and a signal must fit its event. */
const MOST_MASKED_BYTES = 2 * LIMITS.signalBytes;

/** Takes signals in, once for each id. */
export class Signals {
  readonly #ids: Journal<SignalIdState, SignalIdCommand, SignalIdEvent>;
  readonly #waits: Waits;
  readonly #names: Names;
  readonly #masks: Masks;

  constructor(log: Log, waits: Waits, names: Names, masks: Masks) {
    this.#masks = masks;
    this.#names = names;
    this.#ids = new Journal(log, signalIdDecider);
    this.#waits = waits;
  }

  /**
   * The id is claimed first. A crash after that leaves the sender without an answer, and its resend stores the signal.
   * Once it is stored, the sweep sees to the calls that wait, whether or not it is sent again.
   */
  async send({ report, actor, within }: RequestOf<'send_signal'>): Promise<SignalReceipt> {
    const { event } = report;
    const { id, key, data } = wellFormed({
      id: report.id,
      key: String(report.key),
      data: report.data ?? null,
    });
    const definitions = within === undefined ? undefined : [within].flat().toSorted();
    const stream = await this.#names.stream(signalStream(event, key));
    const idStream = await this.#names.stream(signalIdStream(id));
    const reportHash = this.#names.digest(signalDigest(id, event, key, data, definitions ?? null));
    const masked = await this.#mask(data, event, within);
    let { revision } = (await this.#ids.execute(idStream, { type: 'claim', id, reportHash })).state;
    if (revision === undefined) {
      revision = await this.#waits.receive(stream, {
        type: 'receive',
        id,
        data: masked,
        by: actor.name,
        definitions,
      });
      await this.#ids.execute(idStream, { type: 'note_stored', revision });
    }
    const { at, calls, runIds } = await this.#waits.received(stream, revision);
    // So that the sender finds the runs moving.
    if (calls > 0) await this.#waits.deliver(stream);
    return { id, event, key, receivedAt: at, calls, runIds };
  }

  async #mask(data: Json, event: string, within: Within): Promise<Json> {
    const maskers = data === null ? [] : await this.#masks.ofEvent(event, within);
    const masked = maskers.reduce((value, masker) => masker.json(value), data);
    if (Buffer.byteLength(JSON.stringify(masked)) <= MOST_MASKED_BYTES) return masked;
    const problem = `Once masked, its data is larger than the limit of ${MOST_MASKED_BYTES} bytes.`;
    throw new RefusedError(refuse('invalid', problem));
  }
}
