import { pin, Scenario, start } from '@belay/core/testing';
import { Contents } from '@belay/journal';
import { systemClock } from '@belay/service';
import { StoreUnavailableError } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { expect, test, vi } from 'vitest';
import { Control } from './control.ts';

test('a halt stops claims as soon as its resend is confirmed, though its append had timed out', async () => {
  const { store } = await temporaryStore();
  const clock = { ...systemClock, elapsed: () => 0 };
  const bus = { listen() {}, broadcast() {} };
  const control = new Control({ store, contents: new Contents(store), clock }, { bus, clock });
  await control.read();
  const append = store.append.bind(store);
  const timingOut = vi.spyOn(store, 'append').mockImplementation(async (...batch) => {
    await append(...batch);
    throw new StoreUnavailableError('No answer.');
  });
  const halt = { type: 'place_halt', halt: {}, by: 'operator' } as const;
  await expect(control.execute(halt)).rejects.toThrow('No answer.');
  timingOut.mockRestore();

  await control.execute(halt);

  const { state } = new Scenario(pin()).given(start());
  expect(control.confirmedObstacle(state, 'pay')).toMatchObject({ type: 'park' });
});
