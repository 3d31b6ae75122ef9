import type { Bus } from './bus.ts';
import type { ExamineOptions, NatsReport } from './nats/examine.ts';
import type { NatsBusOptions, NatsOptions, NatsPublicBusOptions } from './nats/options.ts';
import type { PublicBus } from './public-bus.ts';
import type { PublicClient } from './public-client.ts';

export * from './bus.ts';
export { createLocalBus } from './local/local-bus.ts';
export type { NatsReport } from './nats/examine.ts';
export * from './nats/options.ts';
export type * from './public-bus.ts';
export type * from './public-client.ts';

/** Waits until NATS is there. Its client is loaded only now, so that an embedded runtime starts without it. */
export async function connectNatsBus(options: NatsBusOptions): Promise<Bus> {
  const { openNatsBus } = await import('./nats/nats-bus.ts');
  return openNatsBus(options);
}

/** Has a connection of its own, so that a flood of events delays no work. */
export async function connectNatsPublicBus(options: NatsPublicBusOptions): Promise<PublicBus> {
  const { openNatsPublicBus } = await import('./nats/nats-public-bus.ts');
  return openNatsPublicBus(options);
}

export async function connectNatsPublicClient(options: NatsOptions): Promise<PublicClient> {
  const { openNatsPublicClient } = await import('./nats/nats-public-client.ts');
  return openNatsPublicClient(options);
}

export async function examineNats(options: ExamineOptions): Promise<NatsReport> {
  return (await import('./nats/examine.ts')).examineNats(options);
}

export { InFlight } from './in-flight.ts';
