import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';

/** A connection on which nothing moves for this long has stopped reading. */
const STALLED_MS = 60_000;

/** A body whose next piece is made only when the client has taken the last. */
export function paced(response: ServerResponse, pieces: AsyncIterable<string | Buffer>): Readable {
  response.setTimeout(STALLED_MS, () => response.destroy());
  return Readable.from(pieces, { highWaterMark: 0 });
}
