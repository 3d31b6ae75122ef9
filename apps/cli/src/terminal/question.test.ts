import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it, onTestFinished, vi } from 'vitest';
import { ask, discardTypeAhead } from './question.ts';

/** A socket in place of the terminal: what is typed waits in the kernel until the event loop reads it. */
async function keyboard() {
  const server = createServer({ pauseOnConnect: true });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const keys = connect(server.address().port, '127.0.0.1');
  const [input] = await once(server, 'connection');
  const spies = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(input),
    vi.spyOn(process.stdout, 'write').mockReturnValue(true),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
    for (const socket of [input, keys]) socket.destroy();
    server.close();
  });
  return (text) => new Promise((resolve) => keys.write(text, resolve));
}

it('drops what was typed ahead, even if the process is held up for the whole wait', async () => {
  const type = await keyboard();
  await type('y\r');
  const discarding = discardTypeAhead();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150);
  await discarding;

  const answer = ask('Approve? ', new AbortController().signal);
  await type('n\r');
  expect(await answer).toBe('n');
});
