import type { ChannelStatus } from '@belay/contracts';
import type { Log } from '@belay/journal';
import { AlertChannel, type AlertDependencies } from './alert-channel.ts';
import type { Channel } from './channel.ts';
import { Relay } from './relay.ts';

/** All that leaves the log for the outside world: fixed channels, and one for each webhook in the settings. */
export class Outbox {
  readonly #log: Log;
  readonly #deps: AlertDependencies;
  readonly #webhooks = new Map<string, Relay>();
  #fixed: Relay[] = [];
  #retired: Promise<unknown> = Promise.resolve();
  #running = false;

  constructor(log: Log, deps: AlertDependencies) {
    this.#log = log;
    this.#deps = deps;
    deps.control.onChange(() => this.#followSettings());
  }

  start(channels: readonly Channel[]): void {
    this.#running = true;
    this.#fixed = channels.map((channel) => this.#relay(channel));
    this.#followSettings();
  }

  status(): Promise<ChannelStatus[]> {
    return Promise.all(this.#relays.map((relay) => relay.status()));
  }

  async stop(): Promise<void> {
    this.#running = false;
    await Promise.all([this.#retired, ...this.#relays.map((relay) => relay.stop())]);
  }

  get #relays(): Relay[] {
    return [...this.#fixed, ...this.#webhooks.values()];
  }

  #followSettings(): void {
    if (!this.#running) return;
    const wanted = this.#deps.control.known.webhooksSince;
    for (const [url, relay] of this.#webhooks) {
      if (wanted.has(url)) continue;
      this.#webhooks.delete(url);
      this.#retired = Promise.all([this.#retired, relay.stop()]);
    }
    for (const url of wanted.keys()) {
      if (!this.#webhooks.has(url)) this.#webhooks.set(url, this.#relay(new AlertChannel(url, this.#deps)));
    }
  }

  #relay(channel: Channel): Relay {
    return new Relay(this.#log, this.#deps.platform, channel);
  }
}
