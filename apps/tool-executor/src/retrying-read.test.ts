import { createLocalBus } from '@belay/bus';
import { toolOf } from '@belay/core';
import { pin } from '@belay/core/testing';
import { systemClock, WorkerKit } from '@belay/service';
import { expect, it, onTestFinished, vi } from 'vitest';
import { retryingRead } from './retrying-read.ts';

it('leaves its slot to other work while it pauses between attempts', async () => {
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const bus = createLocalBus({ logger });
  onTestFinished(() => bus.close());
  const { signal } = new AbortController();
  const kit = new WorkerKit({ bus, logger, closing: signal, clock: systemClock, uniqueId: () => 'me' });
  const order: string[] = [];
  async function perform() {
    const failed = order.push('attempt') === 1;
    return failed ? { status: 'failed', error: 'Down.', transient: true } : { status: 'ok', result: 1 };
  }
  const read = { tool: toolOf(pin().definition, 'look'), invocation: { args: {}, runId: 'run' }, signal };
  await bus.consume({ kinds: ['read'], pools: 'all', concurrency: 1 }, async (_kind, { data }, slot) => {
    if (data === 'read') await retryingRead(kit, { perform }, { ...read, slot, attemptsAfter: () => 2 });
    order.push(`${String(data)} done`);
  });

  for (const agent of ['read', 'other'])
    await bus.enqueue({ kind: 'read', pool: 'default', share: { agent } }, 'a', agent);

  await vi.waitUntil(() => order.length === 4, 20_000);
  expect(order).toEqual(['attempt', 'other done', 'attempt', 'read done']);
});
