import { createLocalBus } from '@belay/bus';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Quarantine } from './quarantine.ts';

it('runs suspects one at a time, and leaves the slots of those that wait to other work', async () => {
  const bus = createLocalBus({ logger: { debug() {}, info() {}, warn() {}, error() {} } });
  onTestFinished(() => bus.close());
  const quarantine = new Quarantine();
  const started: string[] = [];
  let finish!: () => void;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  await bus.consume({ kinds: ['plan'], pools: 'all', concurrency: 2 }, (_kind, { data }, slot) =>
    quarantine.run(data === 'bystander' ? 0 : 2, slot, async () => {
      started.push(String(data));
      if (data === 'first') await finished;
    }),
  );
  const send = (agent: string) =>
    bus.enqueue({ kind: 'plan', pool: 'default', share: { agent } }, 'a', agent);

  for (const agent of ['first', 'second', 'third', 'bystander']) await send(agent);

  await vi.waitFor(() => expect(started.toSorted()).toEqual(['bystander', 'first']), 20_000);
  finish();
  await vi.waitFor(() => expect(started.slice(2)).toEqual(['second', 'third']), 20_000);
});
