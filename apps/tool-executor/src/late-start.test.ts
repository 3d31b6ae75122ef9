import { pin, SECOND } from '@belay/core/testing';
import { systemClock, WorkerKit } from '@belay/service';
import { expect, test, vi } from 'vitest';
import { Executor } from './executor.ts';

const reconcile = { tool: 'look', args: {}, happened: 'result.found' };

test.for([
  { spareMs: 2000, reconcile, starts: 1 },
  { spareMs: 1999, reconcile, starts: 0 },
  { spareMs: 0, reconcile: undefined, starts: 1 },
  { spareMs: -1, reconcile: undefined, starts: 0 },
])('with $spareMs ms to spare and reconcile $reconcile.tool, a write starts $starts times', async (row) => {
  const pinned = pin({ tools: { pay: { timeoutMs: SECOND, reconcile: row.reconcile } } });
  const claim = { tool: 'pay', args: {}, idempotencyKey: 'call', remainingMs: SECOND + row.spareMs };
  const clock = { ...systemClock, elapsed: () => 0 };
  const replies = { read_definition: pinned, claim_call: claim, record_outcome: { status: 'running' } };
  const bus = { listen() {}, request: async (name) => ({ ok: true, value: replies[name] }) };
  const kit = new WorkerKit({ bus, clock, closing: new AbortController().signal, uniqueId: () => 'me' });
  const perform = vi.fn(async () => ({ status: 'ok', result: null }));

  await new Executor(kit, { perform }).execute({ runId: 'run', callId: 'call', attempt: 1 });

  expect(perform).toHaveBeenCalledTimes(row.starts);
});
