import { contentEvent, head, sha256, type ContentEventBody } from '@belay/contracts';
import { EMPTY_HEAD, chain, type Content, type Head } from '@belay/core';
import type { EventStore } from '@belay/store';
import { appendCommon, READ_PAGE, readEvents, type Readable } from './stream-io.ts';

/** JSON text holds no control characters, so a unit takes at most three bytes when it is escaped again. */
const CHUNK_LENGTH = 80_000;
/** Chunks carry no real time, so every writer of the same content makes the very same events. */
const TIMELESS = new Date(0).toISOString();

/** Values too large for an event, in streams of their own, named by their hash. */
export class Contents {
  readonly #store: EventStore;

  constructor(store: EventStore) {
    this.#store = store;
  }

  /** Safe to repeat, to race, and to cut short: the store skips the chunks that it has. */
  async put({ hash, json }: Content): Promise<void> {
    const stream = streamOf(hash);
    let previous: Head = EMPTY_HEAD;
    for (let offset = 0; offset < json.length;) {
      const text = head(json.slice(offset, offset + CHUNK_LENGTH), CHUNK_LENGTH);
      offset += text.length;
      const body: ContentEventBody = { type: 'content_chunk', text, last: offset === json.length };
      const chunk = chain(body, { stream }, previous, TIMELESS);
      if ((await appendCommon(this.#store, stream, chunk)) === 'conflict') {
        throw new Error(`The stream ${stream} holds other content than its name says.`);
      }
      previous = chunk.event;
    }
  }

  /** One piece of what `get` returns. A single piece cannot be checked against the hash. */
  async chunk(hash: string, index: number): Promise<{ text: string; last: boolean }> {
    const page = { stream: streamOf(hash), from: index, limit: 1 };
    const [chunk] = (await readEvents(this.#store, contentEvent, page)).events;
    if (chunk === undefined) throw new Error(`The content ${hash} lacks its chunk ${index}.`);
    return { text: chunk.text, last: chunk.last };
  }

  get(hash: string): Promise<string> {
    return readContent(this.#store, hash);
  }
}

export async function readContent(store: Readable, hash: string): Promise<string> {
  const stream = streamOf(hash);
  const texts: string[] = [];
  for (let more = true; more;) {
    const { events } = await readEvents(store, contentEvent, { stream, from: texts.length });
    texts.push(...events.map(({ text }) => text));
    more = events.length === READ_PAGE;
  }
  const json = texts.join('');
  if (sha256(json) !== hash)
    throw new Error(`The content ${hash} is missing from the store, or was changed.`);
  return json;
}

function streamOf(hash: string): string {
  return `content-${hash}`;
}
