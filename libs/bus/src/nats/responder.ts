import { headers, type Msg } from '@nats-io/transport-node';
import type { RequestHandler, Subscription } from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { reasonOf } from '../reason.ts';
import { encode } from './codec.ts';
import { isInbox, type Link } from './link.ts';
import { TRANSFER_TIMEOUT_MS, type Chunker } from './chunks.ts';
import { subjects } from './subjects.ts';

/** Marks a reply whose body is the reason why there is no answer. */
export const FAILED_HEADER = 'Belay-Failed';

const QUEUE_GROUP = 'belay';
const MAX_REASON_LENGTH = 500;

/** The answering side of requests. */
export class Responder {
  readonly #link: Link;
  readonly #chunker: Chunker;
  readonly #busId: string;

  constructor(link: Link, chunker: Chunker, busId: string) {
    this.#link = link;
    this.#chunker = chunker;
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
      link.subscribe(subjects.ping(name), (ping) => ping.respond(this.#busId)),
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
    if (!isInbox(reply)) return;
    try {
      const data = await this.#chunker.unpack(request, performance.now() + TRANSFER_TIMEOUT_MS);
      const packed = this.#chunker.pack(encode(await handler(data)), TRANSFER_TIMEOUT_MS);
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
