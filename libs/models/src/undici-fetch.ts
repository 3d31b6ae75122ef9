// A `fetch` for the openai client on `undici.request`, which takes a third of the CPU time of the built-in one.
import type { Readable } from 'node:stream';
import { request, type Dispatcher } from 'undici';

const ERROR_BODY_BYTES = 256 * 1024;
const DRAIN_MS = 1000;
const WITHOUT_BODY = new Set([204, 205, 304]);

type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** Sends only what the client gives it for a JSON call: a URL and a body of text. */
export function undiciFetch(dispatcher: Dispatcher): Fetch {
  return async (url, init = {}) => {
    if (url instanceof Request || typeof init.body !== 'string') throw new TypeError('Expected a JSON call.');
    const { statusCode, headers, body } = await request(url, {
      dispatcher,
      method: init.method ?? 'POST',
      headers: init.headers instanceof Headers ? init.headers : new Headers(init.headers),
      body: init.body,
      signal: init.signal,
    });
    // The client reads an error's body to its end, however long that is.
    const stream = webStream(body, statusCode < 300 ? Number.POSITIVE_INFINITY : ERROR_BODY_BYTES);
    return new Response(WITHOUT_BODY.has(statusCode) ? null : stream, {
      status: statusCode,
      headers: Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]),
    });
  };
}

/** Ends early, without an error, after `maxBytes`. */
function webStream(body: Readable, maxBytes: number): ReadableStream<Uint8Array> {
  let open = true;
  let bytes = 0;
  let failure: Error | undefined;
  return new ReadableStream(
    {
      start(controller): void {
        const close = (): void => {
          if (open) controller.close();
          open = false;
        };
        body.on('end', close);
        body.on('data', (piece: Uint8Array) => {
          if (open) controller.enqueue(piece);
          bytes += piece.length;
          if (bytes <= maxBytes) return;
          close();
          body.destroy();
        });
        body.on('error', (error) => {
          failure = error;
          if (open && controller.desiredSize === 0) controller.error(error);
        });
      },
      // An error empties the queue, so it waits until the reader has had what came before it.
      pull(controller): void {
        if (failure) controller.error(failure);
      },
      // The reader stops at the last event, just before the body's end. Waiting for that keeps the connection.
      cancel(): void {
        open = false;
        if (body.destroyed) return;
        const timer = setTimeout(() => body.destroy(), DRAIN_MS).unref();
        body.once('close', () => clearTimeout(timer));
      },
    },
    { highWaterMark: 0 },
  );
}
