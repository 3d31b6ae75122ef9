import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { type NatsOptions, startNats } from '../../../../test/support/nats.ts';
import {
  documentedConfig,
  LONG_ACKS,
  NO_MEMORY_STORAGE,
  signedInAs,
} from '../../../../test/support/nats-permissions.ts';
import { type Bus, connectNatsBus, createLocalBus, type NatsBusOptions } from '../index.ts';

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

/** What only a ledger does on the bus. */
const LEDGERS_PART = new Set<string | symbol>(['id', 'serve', 'enqueue']);

/** Each bus is a ledger and a worker in one, so that every method runs as the documented user who calls it. */
async function withDocumentedUsers(config: string) {
  const { url } = await serverForTest({ config: documentedConfig() + config });
  const logger = recordingLogger();
  // A refused acknowledgement fails no call.
  onTestFinished(() => expect(logger.lines.filter((line) => /Permissions Violation/.test(line))).toEqual([]));
  return async (): Promise<Bus> => {
    const ledger = await busForTest(signedInAs(url, 'ledger'), { logger, privateInboxes: true });
    const worker = await busForTest(signedInAs(url, 'worker'), { logger });
    return new Proxy(worker, {
      get(_, name) {
        if (name === 'close') return () => Promise.all([ledger.close(), worker.close()]);
        const bus = LEDGERS_PART.has(name) ? ledger : worker;
        return typeof bus[name] === 'function' ? bus[name].bind(bus) : bus[name];
      },
    });
  };
}

/** Each gives a function that joins one and the same bus. */
export const adapters = {
  'in-process': async () => {
    const bus = createLocalBus({ logger: recordingLogger() });
    onTestFinished(() => bus.close());
    return async () => bus;
  },
  NATS: () => withDocumentedUsers(''),
  'disk-only NATS': () => withDocumentedUsers(NO_MEMORY_STORAGE + LONG_ACKS),
};
