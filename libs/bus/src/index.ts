import type { Bus } from './bus.ts';
import type { NatsBusOptions } from './nats/options.ts';

export * from './bus.ts';
export { createLocalBus, type LocalBusOptions } from './local/local-bus.ts';
export type { NatsBusOptions };

/** Waits until NATS is there. Its client is loaded only now, so that an embedded runtime starts without it. */
export async function connectNatsBus(options: NatsBusOptions): Promise<Bus> {
  const { openNatsBus } = await import('./nats/nats-bus.ts');
  return openNatsBus(options);
}
