import { LIMITS, quoteLongIntegers } from '@belay/contracts';
import type { Response as Fetched } from 'undici';
import { WholeLines } from './whole-lines.ts';

/** An event's other fields, such as its `id`, are not JSON. */
function quoteInEvents(lines: string): string {
  return lines.replace(/(?<=^|[\r\n])data:[^\r\n]*/g, quoteLongIntegers);
}

/** The same response, in a form that the SDK's own JSON.parse reads without rounding an integer. */
export function exactResponse({ body, status, statusText, headers }: Fetched): Response {
  const quote = /^text\/event-stream/i.test(headers.get('content-type') ?? '')
    ? quoteInEvents
    : quoteLongIntegers;
  const lines = new WholeLines();
  let bytes = 0;
  const quoting = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      // Counted here, since a compressed body is small on the wire.
      if ((bytes += chunk.length) > LIMITS.messageBytes) throw new Error('the response is too large');
      output.enqueue(Buffer.from(quote(lines.add(chunk))));
    },
    flush: (output) => output.enqueue(Buffer.from(quote(lines.flush()))),
  });
  return new Response(body?.pipeThrough(quoting), { status, statusText, headers: [...headers] });
}
