import { pin, SECOND } from '@belay/core/testing';
import { systemClock, WorkerKit } from '@belay/service';
import { expect, test, vi } from 'vitest';
import { Executor } from './executor.ts';

test.for([
  { spareMs: 0, repeated: false, sinceFirstTryMs: 60_000, starts: 1 },
  { spareMs: -1, repeated: false, sinceFirstTryMs: 0, starts: 0 },
  { spareMs: 5000, repeated: true, sinceFirstTryMs: 5000, starts: 1 },
  { spareMs: 5000, repeated: true, sinceFirstTryMs: 5001, starts: 0 },
])(
  'a write starts $starts times with $spareMs ms to spare, $sinceFirstTryMs ms after a first try that was granted: $repeated',
  async (row) => {
    const pinned = pin({ tools: { pay: { timeoutMs: SECOND } } });
    const claim = {
      tool: 'pay',
      args: {},
      idempotencyKey: 'call',
      remainingMs: SECOND + row.spareMs,
      repeated: row.repeated,
    };
    const elapsed = vi.fn().mockReturnValue(0);
    const replies = { read_definition: pinned, claim_call: claim, record_outcome: { status: 'running' } };
    async function request(name) {
      if (name !== 'claim_call' || elapsed() === row.sinceFirstTryMs)
        return { ok: true, value: replies[name] };
      elapsed.mockReturnValue(row.sinceFirstTryMs);
      return { ok: false, refusal: { code: 'unavailable', message: 'No answer.', retryable: true } };
    }
    const platform = {
      bus: { listen() {}, request },
      clock: { ...systemClock, elapsed },
      uniqueId: () => 'me',
    };
    const kit = new WorkerKit({ ...platform, closing: new AbortController().signal });
    const perform = vi.fn(async () => ({ status: 'ok', result: null }));

    await new Executor(kit, { perform }).execute({ runId: 'run', callId: 'call', attempt: 1 });

    expect(perform).toHaveBeenCalledTimes(row.starts);
  },
);
