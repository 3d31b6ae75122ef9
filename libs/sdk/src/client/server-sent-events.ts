import { LIMITS } from '@belay/contracts';

export interface Frame {
  readonly id: string | undefined;
  readonly event?: string;
  readonly data: string;
}

/** Far above any event, even one whose every character is escaped. */
const MAX_FRAME_LENGTH = 16 * LIMITS.eventBytes;

/** The frames of a `text/event-stream` body. One that the end of the body cuts short is dropped. */
export async function* readFrames(body: AsyncIterable<Uint8Array>): AsyncGenerator<Frame> {
  const decoder = new TextDecoder();
  let pending = '';
  for await (const chunk of body) {
    const blocks = (pending + decoder.decode(chunk, { stream: true })).split(/\r?\n\r?\n/);
    pending = blocks.pop() ?? '';
    if (pending.length > MAX_FRAME_LENGTH) throw new RangeError('an event is too large');
    for (const block of blocks) {
      const data = valuesOf('data', block);
      if (data.length > 0)
        yield {
          id: valuesOf('id', block).at(-1),
          event: valuesOf('event', block).at(-1),
          data: data.join('\n'),
        };
    }
  }
}

function valuesOf(field: string, block: string): string[] {
  return block
    .split(/\r?\n/)
    .filter((line) => line.startsWith(`${field}:`))
    .map((line) => line.slice(field.length + 1).replace(/^ /, ''));
}
