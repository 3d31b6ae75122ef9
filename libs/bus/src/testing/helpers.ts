import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { type NatsOptions, startNats } from '../../../../test/support/nats.ts';
import { connectNatsBus, createLocalBus, type NatsBusOptions } from '../index.ts';

export const PATIENT = { timeoutMs: 30_000 };

export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 30_000, interval: 10 });
}

/** Gives something that must not happen the chance to. A slow machine makes it weaker, never flaky. */
export function leaveTimeForMistakes() {
  return sleep(100);
}

export function numbers(count: number) {
  return Array.from({ length: count }, (_, index) => index);
}

/** Holds handlers until the test opens it, or ends. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  onTestFinished(() => open());
  return { open, opened };
}

export function recordingLogger() {
  const lines: string[] = [];
  const record = (_fields: object, message: string) => void lines.push(message);
  return { lines, debug() {}, info: record, warn: record, error: record };
}

export async function serverForTest(options?: NatsOptions) {
  const server = await startNats(options);
  onTestFinished(() => server.stop());
  return server;
}

export async function busForTest(url: string, options: Partial<NatsBusOptions> = {}) {
  const bus = await connectNatsBus({
    url,
    name: 'test',
    ackWaitMs: 60_000,
    logger: recordingLogger(),
    ...options,
  });
  onTestFinished(() => bus.close());
  return bus;
}

/** Each gives a function that joins one and the same bus. */
export const adapters = {
  'in-process': async () => {
    const bus = createLocalBus({ logger: recordingLogger() });
    onTestFinished(() => bus.close());
    return async () => bus;
  },
  NATS: async () => {
    const { url } = await serverForTest();
    return () => busForTest(url);
  },
};
