import { LIMITS } from '@belay/contracts';
import { createParser, type EventSourceMessage } from 'eventsource-parser';

/** Far above any event, even one whose every character is escaped. */
const MAX_FRAME_LENGTH = 16 * LIMITS.eventBytes;

/** The frames of a `text/event-stream` body. One that the end of the body cuts short is dropped. */
export async function* readFrames(body: AsyncIterable<Uint8Array>): AsyncGenerator<EventSourceMessage> {
  const decoder = new TextDecoder();
  const frames: EventSourceMessage[] = [];
  const parser = createParser({
    maxBufferSize: MAX_FRAME_LENGTH,
    onEvent: (frame) => frames.push(frame),
    onError: ({ type }) => {
      if (type === 'max-buffer-size-exceeded') throw new RangeError('an event is too large');
    },
  });
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield* frames.splice(0);
  }
}
