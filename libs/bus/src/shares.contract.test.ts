import { describe, expect, it } from 'vitest';
import type { Bus, Share } from './index.ts';
import { adapters, eventually, gate, leaveTimeForMistakes, numbers } from './testing/helpers.ts';

const queueOf = (share: Share) => ({ kind: 'call', pool: 'default', share });
const calling = (concurrency: number) => ({ kinds: ['call'], pools: ['default'], concurrency });

function send(bus: Bus, label: string, share: Share, count = 1) {
  return Promise.all(numbers(count).map((n) => bus.enqueue(queueOf(share), `${label}${n}`, label)));
}

/** A worker whose every handler runs until the test finishes it. */
async function worker(bus: Bus, concurrency: number) {
  const { opened } = gate();
  const started: string[] = [];
  const running: (() => void)[] = [];
  await bus.consume(calling(concurrency), (_kind, { data }) => {
    started.push(String(data));
    return Promise.race([opened, new Promise<void>((finish) => running.push(finish))]);
  });
  const count = (label: string) => started.filter((each) => each === label).length;
  return { started, count, finishOldest: () => running.shift()?.() };
}

describe.each(Object.entries(adapters))('fair shares on the %s bus', (_name, start) => {
  async function pair() {
    const join = await start();
    return { sender: await join(), receiver: await join() };
  }

  it('gives one agent nearly all slots, and starts another’s work at once', async () => {
    const { sender, receiver } = await pair();
    const { started, count } = await worker(receiver, 32);
    await send(sender, 'flood', { agent: 'a' }, 200);
    await eventually(() => expect(count('flood')).toBe(30));
    await send(sender, 'bystander', { agent: 'b' });
    await eventually(() => expect(started.slice(30)).toEqual(['bystander']));
  });

  it('keeps slots from a hung tool, however many agents call it, for their other tools', async () => {
    const { sender, receiver } = await pair();
    for (const n of numbers(12)) await send(sender, 'hung', { agent: `a${n}`, tool: 'hung' }, 10);
    const { started, count } = await worker(receiver, 32);
    await eventually(() => expect(count('hung')).toBe(28));
    await send(sender, 'well', { agent: 'a0', tool: 'well' });
    await eventually(() => expect(started.slice(28)).toEqual(['well']));
  });

  it('keeps slots from an agent, however many of its tools hang', async () => {
    const { sender, receiver } = await pair();
    for (const n of numbers(32)) await send(sender, 'hung', { agent: 'a', tool: `t${n}` });
    const { started, count } = await worker(receiver, 32);
    await eventually(() => expect(count('hung')).toBe(30));
    await send(sender, 'bystander', { agent: 'b', tool: 'well' });
    await eventually(() => expect(started.slice(30)).toEqual(['bystander']));
  });

  it('hands freed slots to the agent that holds fewest, ahead of older work', async () => {
    const { sender, receiver } = await pair();
    const { started, count, finishOldest } = await worker(receiver, 16);
    await send(sender, 'first', { agent: 'a' }, 100);
    await eventually(() => expect(count('first')).toBe(15));
    await send(sender, 'second', { agent: 'b' }, 100);
    await eventually(() => expect(count('second')).toBe(1));
    finishOldest();
    for (const n of numbers(6)) {
      finishOldest();
      await eventually(() => expect(count('second')).toBe(n + 2));
    }
    expect(started.slice(15)).toEqual(numbers(7).map(() => 'second'));
  });

  it('lets other work use the slot of a handler that waits, which then needs one again', async () => {
    const { sender, receiver } = await pair();
    const [wait, other] = [gate(), gate()];
    const order: string[] = [];
    await receiver.consume(calling(1), async (_kind, { data }, slot) => {
      order.push(`${String(data)} began`);
      await (data === 'waiter' ? slot.vacateDuring(wait.opened) : other.opened);
      order.push(`${String(data)} ended`);
    });
    await send(sender, 'waiter', { agent: 'a' });
    await eventually(() => expect(order).toHaveLength(1));
    await send(sender, 'other', { agent: 'b' });
    await eventually(() => expect(order).toHaveLength(2));
    wait.open();
    await leaveTimeForMistakes();
    other.open();
    await eventually(() =>
      expect(order).toEqual(['waiter began', 'other began', 'other ended', 'waiter ended']),
    );
  });

  it('takes no more of a tool’s work while as many of its handlers wait as there are slots', async () => {
    const { sender, receiver } = await pair();
    const { open, opened } = gate();
    const started: unknown[] = [];
    await receiver.consume(calling(1), async (_kind, { data }, slot) => {
      started.push(data);
      await slot.vacateDuring(opened);
    });
    await send(sender, 'down', { agent: 'a', tool: 'down' }, 5);
    await eventually(() => expect(started).toEqual(['down']));
    await send(sender, 'well', { agent: 'a', tool: 'well' });
    await eventually(() => expect(started).toEqual(['down', 'well']));
    open();
    await eventually(() => expect(started).toHaveLength(6));
  });

  it('reports one load for a pool, over shares with any names', async () => {
    const { sender, receiver } = await pair();
    await send(sender, 'x', { agent: 'a.b~é' }, 2);
    await send(sender, 'y', { agent: 'a'.repeat(300), tool: '.'.repeat(128) }, 3);
    const { started } = await worker(receiver, 2);
    await eventually(() => expect(started.toSorted()).toEqual(['x', 'y']));
    expect(await sender.queueLoads()).toEqual([
      { kind: 'call', pool: 'default', waiting: 3, inHand: 2, oldestMs: expect.any(Number) },
    ]);
  });
});
