import { FORMAT_VERSION, hashOf, LIMITS, type Envelope, type EventBody } from '@belay/contracts';
import { fitsIn, spill, type Content, type Salter } from './spill.ts';

/** The last event of a stream, as far as the next one depends on it. */
export interface Head {
  readonly seq: number;
  readonly hash: string | null;
}

export const EMPTY_HEAD: Head = { seq: -1, hash: null };

export interface Chained<Event> {
  readonly event: Event;
  readonly json: string;
  /** What `event.refs` points to. It must be stored before the event is. */
  readonly contents: readonly Content[];
}

/** The rest is for `hash` and `refs`, which are added after an event is measured. */
const ROOM_BYTES = LIMITS.eventBytes - 2048;
/** A lone surrogate is the only thing that JSON.stringify writes this way, text with a backslash aside. */
const LONE_SURROGATE = /\\ud[89a-f]/;

/** Makes `body` the event after `head`: stamped, well-formed, within the size limit, and hashed. */
export function chain<Body extends EventBody, Stamp extends object>(
  body: Body,
  stamp: Stamp,
  head: Head,
  at: string,
  salter?: Salter,
): Chained<Body & Stamp & Envelope> {
  const before = { type: body.type, ...stamp, seq: head.seq + 1, at };
  let event: object = Object.assign(before, body, { v: FORMAT_VERSION, prev: head.hash });
  let json = JSON.stringify(event);
  let contents: readonly Content[] = [];
  if ((json.includes('\\ud') && LONE_SURROGATE.test(json)) || !fitsIn(json, ROOM_BYTES)) {
    ({ event, contents } = spill(event, ROOM_BYTES, salter));
    json = JSON.stringify(event);
  }
  const hash = hashOf(event);
  return {
    // oxlint-disable-next-line no-unsafe-type-assertion -- built from exactly these parts just above
    event: Object.assign(event, { hash }) as Body & Stamp & Envelope,
    json: `${json.slice(0, -1)},"hash":"${hash}"}`,
    contents,
  };
}

/** The store's id for an event. It derives from the hash, so a resent batch is recognised. */
export function eventIdOf(hash: string): string {
  return `${hash.slice(0, 8)}-${hash.slice(8, 12)}-8${hash.slice(13, 16)}-8${hash.slice(17, 20)}-${hash.slice(20, 32)}`;
}
