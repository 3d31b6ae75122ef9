import { StringDecoder } from 'node:string_decoder';
import { LIMITS } from '@belay/contracts';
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
  #pending = '';
  #afterReturn = false;
  #data = '';
  #event = '';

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
    if (this.#framing === 'events') return this.#readLines(text);
    if (this.isJson) this.#pending += text;
    return [];
  }

  /** What is left when the body ends: all of a JSON body, or a last event that no blank line closed. */
  end(): Payload[] {
    return this.isJson ? [{ data: this.#pending, event: '' }] : this.#readLines('\n\n\n');
  }

  #readLines(text: string): Payload[] {
    if (text === '') return [];
    // A CRLF may be split between two pieces.
    const lines = (this.#afterReturn ? text.replace(/^\n/, '') : text).split(/\r\n|\r|\n/);
    this.#afterReturn = text.endsWith('\r');
    lines[0] = this.#pending + (lines[0] ?? '');
    this.#pending = lines.pop() ?? '';
    const payloads = lines.flatMap((line) => this.#readLine(line) ?? []);
    if (this.#pending.length + this.#data.length > LIMITS.modelReplyBytes) throw replyTooLarge();
    return payloads;
  }

  #readLine(line: string): Payload | undefined {
    if (line.startsWith('data:')) this.#data += `${line.slice('data:'.length)}\n`;
    else if (line.startsWith('event:')) this.#event = line.slice('event:'.length).trim();
    if (line !== '') return undefined;
    const payload = { data: this.#data.trim(), event: this.#event };
    this.#data = '';
    this.#event = '';
    return payload.data === '' ? undefined : payload;
  }
}
