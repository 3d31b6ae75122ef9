import { systemClock } from '@belay/service';
import { expect, onTestFinished, test, vi } from 'vitest';
import { json, startToolServer } from '../../../test/support/tool-server.ts';
import { LateReplies } from './late-replies.ts';

function listening(count) {
  const timers = new Set();
  let now = 0;
  const clock = {
    elapsed: () => now,
    after(ms, fire) {
      const timer = { at: now + ms, fire };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  };
  const onSilence = vi.fn();
  function fireNewest(lateMs = 0) {
    const timer = [...timers].at(-1);
    timers.delete(timer);
    now = timer.at + lateMs;
    timer.fire();
  }
  const closing = new AbortController();
  const replies = new LateReplies({ clock, closing: closing.signal });
  const requests = Array.from({ length: count }, () => new AbortController());
  for (const request of requests) replies.listen(request, 1000, onSilence);
  return {
    timers,
    fireNewest,
    onSilence,
    closing,
    open: () => requests.map(({ signal }) => !signal.aborted),
  };
}

test('a request is hung up on when its time is over, or the process closes', () => {
  const { timers, fireNewest, onSilence, closing, open } = listening(2);
  fireNewest();
  fireNewest();
  expect(open()).toEqual([true, false]);
  closing.abort();
  expect([open(), timers.size]).toEqual([[false, false], 0]);
  expect(onSilence).toHaveBeenCalledOnce();
});

test('a process that stalls again while it reads what has come listens on', () => {
  const { fireNewest, onSilence, open } = listening(1);
  fireNewest(7000);
  fireNewest(7000);
  expect([open(), onSilence.mock.calls]).toEqual([[true], []]);
  fireNewest();
  expect([open(), onSilence.mock.calls]).toEqual([[false], [[]]]);
});

test('a reply that came while the process was stalled is read, and not taken for silence', async () => {
  const replies = new LateReplies({ clock: systemClock, closing: new AbortController().signal });
  const hangUp = new AbortController();
  const onSilence = vi.fn();
  const server = await startToolServer(() => (response) => {
    replies.listen(hangUp, 10, onSilence);
    json({ done: true })(response);
    setImmediate(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50));
  });
  onTestFinished(() => server.close());

  const response = await fetch(server.url, { signal: hangUp.signal });
  expect([await response.json(), onSilence.mock.calls]).toEqual([{ done: true }, []]);
});

test('past the bound, the oldest request gives way', () => {
  expect(listening(513).open()).toEqual([false, ...Array(512).fill(true)]);
});
