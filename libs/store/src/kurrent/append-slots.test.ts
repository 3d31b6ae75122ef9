import { expect, test, vi } from 'vitest';
import { AppendSlots } from './append-slots.ts';

test('an append that waits past its deadline is refused, and never sent', async () => {
  const slots = new AppendSlots({ name: 'the store', deadlineMs: 1 });
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const first = Array.from({ length: 64 }, () => slots.run(() => held));
  const late = vi.fn();

  await expect(slots.run(late)).rejects.toThrow('Too many appends are waiting for the store.');
  release('sent');
  expect(new Set(await Promise.all(first))).toEqual(new Set(['sent']));
  await expect(slots.run(() => Promise.reject(new Error('its own')))).rejects.toThrow('its own');
  expect(late).not.toHaveBeenCalled();
});
