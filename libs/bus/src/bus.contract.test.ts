import { describe, expect, it } from 'vitest';
import { type Bus, BusUnavailableError } from './index.ts';
import { adapters, eventually, gate, leaveTimeForMistakes, numbers, PATIENT } from './testing/helpers.ts';

const plan = { kind: 'plan', pool: 'default' };
const planning = { kinds: ['plan'], pools: ['default'], concurrency: 1 };

async function collect(bus: Bus, options: Parameters<Bus['consume']>[0], until?: Promise<void>) {
  const seen: unknown[] = [];
  const subscription = await bus.consume(options, async (_kind, { data }) => {
    seen.push(data);
    await until;
  });
  return { seen, subscription };
}

describe.each(Object.entries(adapters))('the %s bus', (_name, start) => {
  async function pair() {
    const join = await start();
    return { join, sender: await join(), receiver: await join() };
  }

  it('answers each request with its own reply, from one server', async () => {
    const { join, sender, receiver } = await pair();
    let calls = 0;
    const echo = async (data: unknown) => ((calls += 1), data);
    await receiver.serve('run.load', echo);
    await (await join()).serve('run.load', echo);
    const values = [null, undefined, 0, '', 'é\0😀', { a: [1] }, ...numbers(50)];
    expect(await Promise.all(values.map((value) => sender.request('run.load', value, PATIENT)))).toEqual(
      values,
    );
    expect(calls).toBe(values.length);
  });

  it('fails a request at once when nobody serves it', async () => {
    const { sender } = await pair();
    await expect(sender.request('load', 1, { timeoutMs: 600_000 })).rejects.toThrow(
      new BusUnavailableError('Nobody serves "load".'),
    );
  });

  it('fails a request whose handler throws', async () => {
    const { sender, receiver } = await pair();
    await receiver.serve('load', () => {
      throw new Error('disk on fire');
    });
    await expect(sender.request('load', 1, PATIENT)).rejects.toMatchObject({
      name: 'BusUnavailableError',
      message: 'The server of "load" failed: disk on fire',
    });
  });

  it('times each request out by its own deadline', async () => {
    const { sender, receiver } = await pair();
    const { open, opened } = gate();
    await receiver.serve('load', () => opened.then(() => 'late'));
    const patient = sender.request('load', 1, PATIENT);
    const hasty = [60, 20].map((timeoutMs) =>
      sender.request('load', 1, { timeoutMs }).catch((error) => error),
    );
    for (const error of await Promise.all(hasty)) expect(error).toBeInstanceOf(BusUnavailableError);
    open();
    expect(await patient).toBe('late');
  });

  it('asks another server when the preferred one is gone', async () => {
    const { sender, receiver } = await pair();
    await receiver.serve('load', async () => 'other');
    expect(await sender.request('load', 1, { ...PATIENT, prefer: 'gone' })).toBe('other');
  });

  it('finishes its requests before a server stops, and takes no more', async () => {
    const { sender, receiver } = await pair();
    const { open, opened } = gate();
    const order: string[] = [];
    const server = await receiver.serve('load', async () => {
      order.push('began');
      await opened;
      return order.push('ended');
    });
    const reply = sender.request('load', 1, PATIENT);
    await eventually(() => expect(order).toEqual(['began']));
    const stopped = server.stop().then(() => order.push('stopped'));
    await leaveTimeForMistakes();
    open();
    await Promise.all([reply, stopped]);
    expect(order).toEqual(['began', 'ended', 'stopped']);
    await expect(sender.request('load', 1, PATIENT)).rejects.toThrow('Nobody serves');
  });

  it('keeps work for a consumer that comes later, in order', async () => {
    const { sender, receiver } = await pair();
    for (const n of numbers(30)) await sender.enqueue(plan, `id${n}`, n);
    const { seen } = await collect(receiver, planning);
    await eventually(() => expect(seen).toEqual(numbers(30)));
  });

  it('ignores an id that is queued or being handled, and takes it anew once done', async () => {
    const { sender, receiver } = await pair();
    const { open, opened } = gate();
    await sender.enqueue(plan, 'a', 'first');
    await sender.enqueue(plan, 'a', 'while queued');
    const { seen } = await collect(receiver, { ...planning, concurrency: 4 }, opened);
    await eventually(() => expect(seen).toEqual(['first']));
    await sender.enqueue(plan, 'a', 'while handled');
    await sender.enqueue(plan, 'b', 'other');
    await eventually(() => expect(seen).toEqual(['first', 'other']));
    open();
    await eventually(async () => {
      await sender.enqueue(plan, 'a', 'anew');
      expect(seen.slice(0, 3)).toEqual(['first', 'other', 'anew']);
    });
  });

  it('delivers work again after its handler throws, counting deliveries', async () => {
    const { sender, receiver } = await pair();
    const seen: unknown[] = [];
    await receiver.consume(planning, async (kind, delivery) => {
      seen.push({ kind, ...delivery });
      if (delivery.count < 3) throw new Error('not yet');
    });
    await sender.enqueue(plan, 'a', 'x');
    await eventually(() =>
      expect(seen).toEqual([1, 2, 3].map((count) => ({ kind: 'plan', data: 'x', count }))),
    );
  });

  it('shares slow work evenly, and leaves the rest to a worker that comes later', async () => {
    const { join, sender } = await pair();
    const { opened } = gate();
    const options = { kinds: ['plan', 'check'], pools: ['default'], concurrency: 2 };
    const workers = await Promise.all(numbers(4).map(async () => collect(await join(), options, opened)));
    for (const n of numbers(20))
      await sender.enqueue({ ...plan, kind: n % 2 ? 'plan' : 'check' }, `id${n}`, n);
    await eventually(() => expect(workers.map(({ seen }) => seen.length)).toEqual([2, 2, 2, 2]));
    const idle = await collect(await join(), options);
    await eventually(() => expect(idle.seen).toHaveLength(12));
    expect(new Set([...workers, idle].flatMap(({ seen }) => seen)).size).toBe(20);
  });

  it('gives all slots to one busy queue among idle ones', async () => {
    const { sender, receiver } = await pair();
    const options = { kinds: ['a', 'b', 'plan'], pools: ['default', 'x', 'y'], concurrency: 3 };
    const { seen } = await collect(receiver, options, gate().opened);
    for (const n of numbers(5)) await sender.enqueue(plan, `id${n}`, n);
    await eventually(() => expect(seen).toEqual([0, 1, 2]));
  });

  it('serves a quiet queue beside one that never empties', async () => {
    const { sender, receiver } = await pair();
    let next = 0;
    let checked = false;
    await receiver.consume({ ...planning, kinds: ['plan', 'check'] }, async (kind) => {
      if (kind === 'check') checked = true;
      else if (!checked) await sender.enqueue(plan, `more${next++}`, 0);
    });
    for (const n of numbers(5)) await sender.enqueue(plan, `id${n}`, n);
    await eventually(() => expect(next).toBeGreaterThan(10));
    await sender.enqueue({ ...plan, kind: 'check' }, 'a', 0);
    await eventually(() => expect(checked).toBe(true));
  });

  it('keeps to its kinds and pools, and finds old and new pools when it takes all', async () => {
    const { join, sender, receiver } = await pair();
    await sender.enqueue({ kind: 'plan', pool: 'old' }, 'a', 'old');
    await sender.enqueue({ kind: 'check', pool: 'gpu' }, 'a', 'other kind');
    await sender.enqueue({ kind: 'plan', pool: 'gpu' }, 'a', 'gpu');
    const named = await collect(receiver, { ...planning, pools: ['gpu'] }, gate().opened);
    await eventually(() => expect(named.seen).toEqual(['gpu']));
    const all = await collect(await join(), { ...planning, pools: 'all' });
    await sender.enqueue({ kind: 'plan', pool: 'new ~ 100%/é' }, 'a', 'new');
    await sender.enqueue({ kind: 'plan', pool: 'gpu' }, 'b', 'spill');
    await eventually(() => expect(all.seen.map(String).toSorted()).toEqual(['new', 'old', 'spill']));
    expect(named.seen).toEqual(['gpu']);
  });

  it('finishes running work before a consumer stops, and leaves the rest to others', async () => {
    const { join, sender, receiver } = await pair();
    const { open, opened } = gate();
    const options = { ...planning, kinds: ['plan', 'check'] };
    const first = await collect(receiver, options, opened);
    await sender.enqueue(plan, 'a', 'a');
    await eventually(() => expect(first.seen).toEqual(['a']));
    await sender.enqueue({ ...plan, kind: 'check' }, 'b', 'b');
    let stopped = false;
    const stopping = first.subscription.stop().then(() => (stopped = true));
    const second = await collect(await join(), options);
    await eventually(() => expect(second.seen).toEqual(['b']));
    expect(stopped).toBe(false);
    open();
    await stopping;
    expect([first.seen, second.seen]).toEqual([['a'], ['b']]);
  });

  it('broadcasts to all who listen, past one that throws, until they stop', async () => {
    const { sender, receiver } = await pair();
    const heard: string[] = [];
    receiver.listen('run.1', () => {
      throw new Error('deaf');
    });
    const brief = receiver.listen('run.1', (data) => heard.push(`brief ${String(data)}`));
    receiver.listen('run.1', (data) => heard.push(`lasting ${String(data)}`));
    receiver.listen('run.*', () => heard.push('wrong topic'));
    // A round trip shows that the bus knows of the listeners.
    await receiver.enqueue(plan, 'a', 0);
    sender.broadcast('run.1', 1);
    expect(heard).toEqual([]);
    await eventually(() => expect(heard.toSorted()).toEqual(['brief 1', 'lasting 1']));
    await brief.stop();
    sender.broadcast('run.1', 2);
    await eventually(() => expect(heard.slice(2)).toEqual(['lasting 2']));
  });

  it('fails waiting requests and refuses new messages once closed', async () => {
    const { sender, receiver } = await pair();
    const { opened } = gate();
    await receiver.serve('load', () => opened);
    const waiting = sender.request('load', 1, { timeoutMs: 600_000 }).catch((error) => error);
    expect(sender.problem()).toBeUndefined();
    await sender.close();
    expect(await waiting).toBeInstanceOf(BusUnavailableError);
    expect(sender.problem()).toBe('The bus is closed.');
    await expect(sender.enqueue(plan, 'a', 1)).rejects.toThrow(BusUnavailableError);
    await expect(sender.request('load', 1, PATIENT)).rejects.toThrow(BusUnavailableError);
  });
});
