// Public prices, from the data that ships inside @pydantic/genai-prices. Nothing is fetched.
import type * as GenaiPrices from '@pydantic/genai-prices';
import { LRUCache } from 'lru-cache';

/** Tokens by the rate that they are billed at. `input` includes the two cache counts. */
export interface Billed {
  readonly input: number;
  readonly cacheRead: number;
  readonly cacheWrite: number;
  readonly output: number;
}

export interface Tariff {
  usd(tokens: Billed): number;
  /** The most that so many tokens can cost, whatever the hour and however they are cached. */
  upperUsd(input: number, output: number): number;
}

const tariffs = new LRUCache<string, Promise<Tariff | null>>({ max: 256 });

export function listedTariff(model: string, baseUrl: string): Promise<Tariff | null> {
  const key = JSON.stringify([model, baseUrl]);
  const tariff = tariffs.get(key) ?? lookUp(model, baseUrl);
  tariffs.set(key, tariff);
  return tariff;
}

async function lookUp(name: string, baseUrl: string): Promise<Tariff | null> {
  // A megabyte of source, which an entry with its own price never needs.
  const { calcPrice } = await import('@pydantic/genai-prices');
  const byHost = baseUrl === '' ? null : calcPrice({}, name, { providerApiUrl: baseUrl });
  // An unknown host is taken for a proxy to the model's maker, unless the name has a tag, as Ollama's local ones do.
  const found = byHost ?? (name.includes(':') ? null : calcPrice({}, name));
  if (found === null) return null;
  const { provider, model } = found;

  const cost = (tokens: Billed, prices: GenaiPrices.ModelInfo['prices']): number => {
    const usage = {
      input_tokens: tokens.input,
      cache_read_tokens: tokens.cacheRead,
      cache_write_tokens: tokens.cacheWrite,
      output_tokens: tokens.output,
    };
    // With only the model already found, the list is not searched again on every call.
    const only = { ...provider, models: [{ ...model, match: { contains: '' }, prices }] };
    const price = calcPrice(usage, name, { provider: only });
    if (price === null) throw new Error(`The price list lost the model ${name}.`);
    return price.total_price;
  };
  const everyPrice = Array.isArray(model.prices) ? model.prices.map(({ prices }) => prices) : [model.prices];

  return {
    usd: (tokens) => cost(tokens, model.prices),
    upperUsd: (input, output) =>
      Math.max(
        ...everyPrice.flatMap((prices) =>
          [0, input].map((cacheWrite) => cost({ input, cacheRead: 0, cacheWrite, output }, prices)),
        ),
      ),
  };
}
