// What a real ledger does not do on demand: stay slow, go away, or be caught between two runs.
import { EventEmitter } from 'node:events';
import { refuse, RefusedError, runIdOf } from '@belay/contracts';
import { systemClock } from '@belay/service';
import { expect, it, vi } from 'vitest';
import { RunWaits } from '../runs/run-waits.ts';
import { Watches } from '../runs/watches.ts';
import { McpCalls } from './calls.ts';

const RUN = runIdOf('shop', 'key_1:once');
const UNDER_WAY = { status: 'pending', runId: RUN, waitingFor: 'result' };

const running = async () => ({ runId: RUN, status: 'running' });
const away = () => Promise.reject(new RefusedError(refuse('unavailable', 'No ledger answered.')));

function callWith(answers, idempotencyKey = 'once') {
  const platform: any = { clock: systemClock, bus: { listen: () => ({}) }, uniqueId: () => 'made' };
  const ledger: any = { ask: (name, request) => answers[name](request) };
  const waits = new RunWaits(platform, ledger, { confirm: async () => {} } as any, new Watches(platform));
  const calls = new McpCalls(platform, { mcp: { waitMs: 20 } } as any, ledger, waits);
  const exchange: any = {
    caller: { actor: { name: 'ann', keyId: 'key_1' } },
    pinned: { definition: { name: 'shop' } },
    response: new EventEmitter(),
  };
  return calls.make(exchange, { tool: 'pay', args: {} }, idempotencyKey);
}

it('stops waiting for a slow call', async () => {
  const answer = await callWith({ submit: running, read_summary: running, read_call: async () => UNDER_WAY });

  expect(answer).toEqual(UNDER_WAY);
});

it('answers pending when the ledger goes away after it stored the call', async () => {
  expect(await callWith({ submit: running, read_summary: away, read_call: away })).toMatchObject(UNDER_WAY);
});

it('says how to go on when it cannot tell whether the call was stored', async () => {
  await expect(callWith({ submit: away }, '')).rejects.toThrow(
    `ask belay_get_call about ${runIdOf('shop', 'key_1/made')}`,
  );
  await expect(callWith({ submit: away })).rejects.toThrow('send it again with the same idempotency key');
});

it('waits for the approval of the run that its call was merged into', async () => {
  const held = { ...UNDER_WAY, runId: runIdOf('shop', 'first') };
  const read_call = vi
    .fn()
    .mockResolvedValueOnce(held)
    .mockResolvedValue({ ...held, waitingFor: 'approval' });

  const answer = await callWith({
    submit: async () => ({ status: 'cancelled' }),
    read_summary: async () => ({ status: 'waiting' }),
    read_call,
  });

  expect(answer).toMatchObject({ runId: held.runId, waitingFor: 'approval' });
});
