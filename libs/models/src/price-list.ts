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

/** The list knows OpenAI only by its main address. */
const OPENAI_REGION = /\/\/\w+\.(?=api\.openai\.com)/;

const tariffs = new LRUCache<string, Promise<Tariff | null>>({ max: 256 });

/** The price that the provider at `baseUrl` lists. `hourly` is for a cache that is kept an hour, and is dearer to write. */
export function listedTariff(model: string, baseUrl: string, hourly: boolean): Promise<Tariff | null> {
  const key = JSON.stringify([model, baseUrl, hourly]);
  const tariff = tariffs.get(key) ?? lookUp(model, baseUrl, hourly);
  tariffs.set(key, tariff);
  return tariff;
}

async function lookUp(name: string, baseUrl: string, hourly: boolean): Promise<Tariff | null> {
  // A megabyte of source, which an entry with its own price never needs.
  const { calcPrice } = await import('@pydantic/genai-prices');
  // A name alone says nothing of the price: a local server can give a model any name.
  const found = calcPrice({}, name, { providerApiUrl: baseUrl.replace(OPENAI_REGION, '//') });
  if (found === null) return null;
  const { provider, model } = found;

  const cost = (tokens: Billed, prices: GenaiPrices.ModelInfo['prices']): number => {
    const usage = {
      input_tokens: tokens.input,
      cache_read_tokens: tokens.cacheRead,
      cache_write_tokens: tokens.cacheWrite,
      ...(hourly && { cache_write_1h_tokens: tokens.cacheWrite }),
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
