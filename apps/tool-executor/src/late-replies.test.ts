import { expect, test } from 'vitest';
import { LateReplies } from './late-replies.ts';

function listening(count) {
  const timers = new Set();
  const clock = { after: (_ms, fire) => (timers.add(fire), () => timers.delete(fire)) };
  const closing = new AbortController();
  const replies = new LateReplies({ clock, closing: closing.signal });
  const requests = Array.from({ length: count }, () => new AbortController());
  for (const request of requests) replies.listen(request, 1000);
  return { timers, closing, open: () => requests.map(({ signal }) => !signal.aborted) };
}

test('a request is hung up on when its time is over, or the process closes', () => {
  const { timers, closing, open } = listening(2);
  [...timers][0]();
  expect(open()).toEqual([false, true]);
  closing.abort();
  expect([open(), timers.size]).toEqual([[false, false], 0]);
});

test('past the bound, the oldest request gives way', () => {
  expect(listening(513).open()).toEqual([false, ...Array(512).fill(true)]);
});
