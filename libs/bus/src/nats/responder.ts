import { headers, type Msg } from '@nats-io/transport-node';
import type { RequestHandler, Subscription } from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { reasonOf } from '../reason.ts';
import { encode } from './codec.ts';
import type { Link } from './link.ts';
import { PARCEL_TIMEOUT_MS, type Parcels } from './parcels.ts';
import { subjects } from './subjects.ts';

/** Marks a reply whose body is the reason why there is no answer. */
export const FAILED_HEADER = 'Belay-Failed';

const QUEUE_GROUP = 'belay';
const MAX_REASON_LENGTH = 500;

/** The answering side of requests. */
export class Responder {
  readonly #link: Link;
  readonly #parcels: Parcels;
  readonly #busId: string;

  constructor(link: Link, parcels: Parcels, busId: string) {
    this.#link = link;
    this.#parcels = parcels;
    this.#busId = busId;
  }

  async serve(name: string, handler: RequestHandler): Promise<Subscription> {
    const link = this.#link;
    const running = new InFlight();
    const receive = (request: Msg): void => {
      running.begin();
      void this.#answer(name, request, handler).finally(() => running.end());
    };
    const subscriptions = [
      link.subscribe(subjects.anyServer(name), receive, QUEUE_GROUP),
      link.subscribe(subjects.oneServer(name, this.#busId), receive, QUEUE_GROUP),
      link.subscribe(subjects.rollCall(name), (call) => call.respond(this.#busId)),
    ];
    await link.flush();
    return {
      stop: async (): Promise<void> => {
        await Promise.all(subscriptions.map((subscription) => link.drain(subscription)));
        await running.idle();
        await link.flush();
      },
    };
  }

  async #answer(name: string, request: Msg, handler: RequestHandler): Promise<void> {
    const { reply } = request;
    if (!reply) return;
    try {
      const data = await this.#parcels.unpack(request, performance.now() + PARCEL_TIMEOUT_MS);
      const packed = this.#parcels.pack(encode(await handler(data)), PARCEL_TIMEOUT_MS);
      this.#link.send(reply, packed.payload, { headers: packed.headers });
      // The asker fetches a large reply from this connection, so stopping has to wait for that.
      await packed.released;
    } catch (error) {
      this.#link.logger.error({ err: error, request: name }, 'A request handler failed.');
      const failed = headers();
      failed.set(FAILED_HEADER, 'true');
      const length = Math.min(MAX_REASON_LENGTH, Math.floor(this.#link.maxPayloadBytes / 8));
      this.#link.send(reply, reasonOf(error).slice(0, length), { headers: failed });
    }
  }
}
