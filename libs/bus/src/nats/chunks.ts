import { LIMITS } from '@belay/contracts';
import { headers, type Msg, type MsgHdrs } from '@nats-io/transport-node';
import { BusUnavailableError } from '../bus.ts';
import { decode } from './codec.ts';
import { isInbox, type Link } from './link.ts';

// Processes of every release must agree on these names.
const INBOX_HEADER = 'Belay-Parcel';
const SIZE_HEADER = 'Belay-Parcel-Bytes';
// Small enough that other messages get through between two chunks.
const CHUNK_BYTES = 512 * 1024;
const MAX_BYTES_EACH_WAY = 8 * LIMITS.messageBytes;

/** How long a large message may take where no request's deadline is known. */
export const TRANSFER_TIMEOUT_MS = 30_000;

export interface Packed {
  readonly payload: Uint8Array;
  readonly headers?: MsgHdrs;
  /** Withdraws the chunks, if there are any. */
  readonly release?: () => void;
  /** Resolves once the chunks are fetched, withdrawn or expired. */
  readonly released?: Promise<unknown>;
}

export function assertFits(byteCount: number): void {
  if (byteCount <= LIMITS.messageBytes) return;
  throw new RangeError(`A message of ${byteCount} bytes exceeds the limit of ${LIMITS.messageBytes}.`);
}

/**
 * Carries messages that exceed the server's `max_payload`. The sender names an inbox, from which the receiver
 * pulls chunk after chunk. Pulling reaches just the one member of a queue group, and cannot flood it.
 */
export class Chunker {
  readonly #link: Link;
  #offeredBytes = 0;
  #fetchingBytes = 0;

  constructor(link: Link) {
    this.#link = link;
  }

  pack(bytes: Uint8Array, keepMs: number): Packed {
    assertFits(bytes.length);
    if (bytes.length <= this.#link.maxPayloadBytes) return { payload: bytes };
    if (this.#offeredBytes + bytes.length > MAX_BYTES_EACH_WAY) {
      throw new BusUnavailableError('Too many large messages are waiting to be fetched.');
    }
    const inbox = this.#link.createInbox();
    const label = headers();
    label.set(INBOX_HEADER, inbox);
    label.set(SIZE_HEADER, String(bytes.length));
    return { payload: new Uint8Array(), headers: label, ...this.#offer(inbox, bytes, keepMs) };
  }

  /** `deadline` is on the clock of `performance.now()`. */
  async unpack(message: Msg, deadline: number): Promise<unknown> {
    const inbox = message.headers?.get(INBOX_HEADER);
    if (!inbox) return decode(message.data);
    const size = Number(message.headers?.get(SIZE_HEADER));
    if (!Number.isInteger(size) || size <= 0 || !isInbox(inbox)) {
      throw new Error('A large message has a malformed label.');
    }
    assertFits(size);
    if (this.#fetchingBytes + size > MAX_BYTES_EACH_WAY) {
      throw new BusUnavailableError('Too many large messages are being fetched.');
    }
    this.#fetchingBytes += size;
    try {
      return decode(await this.#fetch(inbox, size, deadline));
    } finally {
      this.#fetchingBytes -= size;
    }
  }

  #offer(inbox: string, bytes: Uint8Array, keepMs: number): Pick<Packed, 'release' | 'released'> {
    const subscription = this.#link.subscribe(inbox, (pull) => {
      if (!isInbox(pull.reply)) return;
      const start = Number(pull.string());
      const end = start + Math.min(CHUNK_BYTES, this.#link.maxPayloadBytes);
      pull.respond(bytes.subarray(start, end));
      if (end >= bytes.length) release();
    });
    let offered = true;
    const release = (): void => {
      if (!offered) return;
      offered = false;
      clearTimeout(timer);
      subscription.unsubscribe();
      this.#offeredBytes -= bytes.length;
    };
    const timer = setTimeout(release, keepMs).unref();
    this.#offeredBytes += bytes.length;
    return { release, released: subscription.closed };
  }

  async #fetch(inbox: string, size: number, deadline: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(size);
    for (let offset = 0; offset < size;) {
      const timeout = Math.ceil(deadline - performance.now());
      if (timeout < 1) throw new BusUnavailableError('A large message did not arrive in time.');
      const { data } = await this.#link.request(inbox, String(offset), { timeout }).catch((cause) => {
        // Not the client's own error, whose "no responders" would claim that the request reached nobody.
        throw new BusUnavailableError('A large message broke off.', { cause });
      });
      if (data.length === 0) throw new BusUnavailableError('A large message broke off.');
      bytes.set(data, offset);
      offset += data.length;
    }
    return bytes;
  }
}
