import { refuse, RefusedError } from '@belay/contracts';
import { blankSummary } from '@belay/core';
import { systemClock } from '@belay/service';
import { expect, it, vi } from 'vitest';
import { Intake } from './intake.ts';

function intakeWith(submit) {
  const published = [];
  let handler;
  const bus = {
    maxBytes: 4096,
    consume: (_inlet, given) => ((handler = given), { stop: async () => {} }),
    publish: async (message) => void published.push(message),
  };
  const intake = new Intake({ clock: systemClock }, bus, submit);
  const deliver = (id, thread) => {
    const payload = Buffer.from(JSON.stringify({ id, intent: 'hi', thread }));
    return handler({ subject: 'belay.intents.a', payload, id, header: () => undefined });
  };
  return { intake, deliver, published };
}

it.each(['overloaded', 'unavailable'])(
  'holds an intent and its thread while the ledger is %s',
  async (code) => {
    const started = [];
    let refusing = true;
    const { deliver, published } = intakeWith(async ({ intent }) => {
      if (refusing && intent.id === 'first') throw new RefusedError(refuse(code, 'Not now.'));
      started.push(intent.id);
      return blankSummary('r', 1);
    });
    const held = Promise.all([deliver('first', 't'), deliver('second', 't')]);
    await deliver('apart', 'u');
    refusing = false;
    await held;
    expect(started).toEqual(['apart', 'first', 'second']);
    expect(published).toEqual([]);
  },
);

it('gives back what it could not store when it stops, and rejects none of it', async () => {
  const submit = vi.fn(() => Promise.reject(new RefusedError(refuse('unavailable', 'The store is down.'))));
  const { intake, deliver, published } = intakeWith(submit);
  const held = Promise.allSettled([deliver('first', 't'), deliver('second', 't')]);
  await intake.stop();
  expect((await held).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(submit.mock.calls.map(([{ intent }]) => intent.id)).not.toContain('second');
  expect(published).toEqual([]);
});
