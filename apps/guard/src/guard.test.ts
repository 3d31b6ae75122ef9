import { createLocalBus } from '@belay/bus';
import { refuse, RefusedError } from '@belay/contracts';
import { pin, propose, Scenario, start } from '@belay/core/testing';
import { systemClock, WorkerKit } from '@belay/service';
import { expect, test, vi } from 'vitest';
import { Guard } from './guard.ts';

test('judges the stored call when its verdict on a previewed one is refused', async () => {
  const proposing = (tool) => new Scenario(pin()).given(start(), propose(tool)).state;
  const closing = new AbortController().signal;
  const kit = new WorkerKit({ bus: createLocalBus({ logger: console }), clock: systemClock, closing });
  vi.spyOn(kit.runs, 'awaiting').mockImplementation(async ({ basis }) =>
    proposing(basis ? 'pay' : 'unlisted'),
  );
  const ask = vi
    .spyOn(kit.ledger, 'ask')
    .mockRejectedValueOnce(new RefusedError(refuse('conflict', 'The run has moved on.')))
    .mockResolvedValue({ status: 'running' });

  await new Guard(kit).check({ runId: 'run', basis: 'previewed' });

  expect(ask.mock.calls.map(([, { basis, verdicts }]) => [basis, verdicts[0].result])).toEqual([
    ['previewed', 'allowed'],
    [undefined, 'denied'],
  ]);
});
