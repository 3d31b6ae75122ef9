import { StringDecoder } from 'node:string_decoder';
import { LIMITS } from '@belay/contracts';
import { createParser } from 'eventsource-parser';
import { replyTooLarge } from './problem.ts';

/** A stream wraps each few bytes of reply in a few hundred of its own. */
const MAX_STREAM_BYTES = 32 * LIMITS.modelReplyBytes;
const OPENING_LENGTH = 64 * 1024;
const BYTE_ORDER_MARK = /^\uFEFF/;

export interface Payload {
  readonly data: string;
  /** The event's name, if it has one. */
  readonly event: string;
}

/**
 * Splits a body into payloads: one for each server-sent event, or one in all if the body is JSON. The first
 * character decides, because servers ignore `stream` and mislabel their content.
 */
export class PayloadSplitter {
  readonly #decoder = new StringDecoder();
  #framing: 'json' | 'events' | undefined;
  #bytes = 0;
  #opening = '';
  #json = '';
  readonly #payloads: Payload[] = [];
  readonly #events = createParser({
    maxBufferSize: LIMITS.modelReplyBytes,
    onEvent: ({ data, event = '' }) => {
      if (data.trim() !== '') this.#payloads.push({ data: data.trim(), event: event.trim() });
    },
    // Any other error is about a line that is no field, which is passed over.
    onError: ({ type }) => {
      if (type === 'max-buffer-size-exceeded') throw replyTooLarge();
    },
  });
  #afterReturn = false;

  get isJson(): boolean {
    return this.#framing === 'json';
  }

  /** How the body began, to quote when it turns out to be neither form. */
  get opening(): string {
    return this.#opening;
  }

  push(bytes: Uint8Array): Payload[] {
    const decoded = this.#decoder.write(bytes);
    const text = this.#opening === '' ? decoded.replace(BYTE_ORDER_MARK, '') : decoded;
    const first = this.#framing === undefined ? /\S/.exec(text)?.[0] : undefined;
    if (first !== undefined) this.#framing = first === '{' || first === '[' ? 'json' : 'events';
    this.#bytes += bytes.length;
    if (this.#bytes > (this.isJson ? LIMITS.modelReplyBytes : MAX_STREAM_BYTES)) throw replyTooLarge();
    if (this.#opening.length < OPENING_LENGTH) this.#opening += text;
    if (this.#framing === 'events') return this.#readEvents(text);
    if (this.isJson) this.#json += text;
    return [];
  }

  /** What is left when the body ends: all of a JSON body, or a last event that no blank line closed. */
  end(): Payload[] {
    return this.isJson ? [{ data: this.#json, event: '' }] : this.#readEvents('\n\n\n');
  }

  #readEvents(text: string): Payload[] {
    if (text === '') return [];
    // The parser holds back a line that ends in CR until it sees whether LF follows, and a server may send no more.
    const rest = this.#afterReturn ? text.replace(/^\n/, '') : text;
    this.#afterReturn = text.endsWith('\r');
    this.#events.feed(this.#afterReturn ? `${rest}\n` : rest);
    return this.#payloads.splice(0);
  }
}
