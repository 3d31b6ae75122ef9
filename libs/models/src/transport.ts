// Sends one request: the maker's client writes it, and it leaves by Belay's dispatcher.
import type { Environment, JsonObject, ModelConfig } from '@belay/contracts';
import { createDispatcher, proxyFor } from '@belay/outbound';
import type { Dispatcher } from 'undici';
import { openClient } from './clients.ts';
import type { OnGiveUp } from './deadline.ts';
import type { ReplyReader } from './format.ts';
import { Reception } from './reception.ts';
import type { Endpoint } from './settings.ts';

export interface Exchange {
  readonly path: string;
  readonly body: JsonObject;
  readonly reader: ReplyReader;
  /** Called once there is a connection, just before the request is written to it. */
  readonly onSend: () => void;
}

/** Resolves once the reader has had the whole reply. */
export type Send = (exchange: Exchange, onGiveUp: OnGiveUp) => Promise<void>;

export class Transport {
  readonly #environment: Environment;
  readonly #dispatcher: Dispatcher;

  constructor(environment: Environment) {
    this.#environment = environment;
    // The caller's deadline is the only limit once connected: a model may think in silence for many minutes.
    this.#dispatcher = createDispatcher(environment, { headersTimeout: 0, bodyTimeout: 0 });
  }

  async to(config: ModelConfig, endpoint: Endpoint): Promise<Send> {
    const address = new URL(endpoint.baseUrl);
    const { origin } = address;
    const proxy = proxyFor(address, this.#environment)?.host;
    const writeRequest = await openClient(config, endpoint);
    return async ({ path, body, reader, onSend }, onGiveUp) => {
      const { url, ...request } = await writeRequest(path, body);
      await new Promise<void>((resolve, reject) => {
        this.#dispatcher.dispatch(
          { origin, path: url.slice(origin.length), method: 'POST', ...request },
          new Reception(reader, onGiveUp, { proxy, onSend, resolve, reject }),
        );
      });
    };
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }
}
