import {
  contentEvent,
  decodeEvent,
  head,
  isStreamErased,
  sha256,
  type ContentEventBody,
} from '@belay/contracts';
import { EMPTY_HEAD, chain, type Content, type Head, type Salter } from '@belay/core';
import type { EventStore } from '@belay/store';
import {
  appendCommon,
  readAllTexts,
  readEvents,
  readTexts,
  sinceErased,
  truncate,
  type Readable,
} from './stream-io.ts';

/** JSON text holds no control characters but tabs, so a unit takes at most three bytes when it is escaped again. */
const CHUNK_LENGTH = 80_000;
/** Chunks carry no real time, so every writer of the same content makes the very same events. */
const TIMELESS = new Date(0).toISOString();

/** Values too large for an event, in streams of their own, named by their hash. */
export class Contents {
  /** For whoever makes a content of a value. */
  readonly salter: Salter | undefined;
  readonly #store: EventStore;

  constructor(store: EventStore, salter?: Salter) {
    this.salter = salter;
    this.#store = store;
  }

  /** Safe to repeat, to race, and to cut short: the store skips the chunks that it has. */
  async put(content: Content): Promise<void> {
    const stream = contentStream(content.hash);
    // A value that has been erased is stored again after the marker.
    for (let after: Head = EMPTY_HEAD; ;) {
      const { last, isWhole } = await this.#append(content, after);
      const { marker } = sinceErased(await readTexts(this.#store, stream, last.seq + 1, 1));
      if (marker) after = marker;
      else if (isWhole) return;
      else throw new Error(`The stream ${stream} holds other content than its name says.`);
    }
  }

  async #append({ hash, json }: Content, after: Head): Promise<{ last: Head; isWhole: boolean }> {
    const stream = contentStream(hash);
    let last = after;
    for (let offset = 0; offset < json.length;) {
      const text = head(json.slice(offset, offset + CHUNK_LENGTH), CHUNK_LENGTH);
      offset += text.length;
      const body: ContentEventBody = { type: 'content_chunk', text, last: offset === json.length };
      const chunk = chain(body, { stream }, last, TIMELESS);
      if ((await appendCommon(this.#store, stream, chunk)) === 'conflict') return { last, isWhole: false };
      last = chunk.event;
    }
    return { last, isWhole: true };
  }

  /** One piece of what `get` returns. A single piece cannot be checked against the hash. */
  async chunk(hash: string, index: number): Promise<{ text: string; last: boolean }> {
    const stream = contentStream(hash);
    const { marker = EMPTY_HEAD } = sinceErased(await readTexts(this.#store, stream, 0, 1));
    const page = { stream, from: marker.seq + 1 + index, limit: 1 };
    const [chunk] = (await readEvents(this.#store, contentEvent, page)).events;
    if (chunk === undefined) throw new Error(`The content ${hash} lacks its chunk ${index}.`);
    return { text: chunk.text, last: chunk.last };
  }

  get(hash: string): Promise<string> {
    return readContent(this.#store, hash);
  }

  /** Deletes what lies before the last marker, if there is one. A value that is wanted after all is stored again first. */
  async dropErased(hash: string, isWanted: boolean): Promise<void> {
    const stream = contentStream(hash);
    const all = await readAllTexts(this.#store, stream);
    const { marker, texts } = sinceErased(all);
    if (marker === undefined || all.length === texts.length + 1) return;
    if (isWanted) {
      const json = await this.get(hash);
      await this.put({ hash, json, bytes: Buffer.byteLength(json) });
    }
    await truncate(this.#store, stream, marker.seq);
  }
}

/** Reads the first copy in the stream, which has two only in the middle of an erasure. */
export async function readContent(store: Readable, hash: string): Promise<string> {
  let json = '';
  for (const text of await readAllTexts(store, contentStream(hash))) {
    if (isStreamErased(text)) continue;
    const chunk = decodeEvent(contentEvent, text);
    json += chunk.text;
    if (chunk.last) break;
  }
  if (sha256(json) !== hash)
    throw new Error(`The content ${hash} is missing from the store, or was changed.`);
  return json;
}

export function contentStream(hash: string): string {
  return `content-${hash}`;
}
