import {
  attachmentsOf,
  isJsonObject,
  type Charge,
  type Environment,
  type ModelConfig,
  type ModelPrice,
  type Prompt,
} from '@belay/contracts';
import type { ReplyReader, ReportedUsage } from './format.ts';
import { requestOf } from './formats.ts';
import { listedTariff, type Tariff } from './price-list.ts';
import { replyBoundOf, type ReplyBound } from './reply-limits.ts';
import { resolveModel, resolveOrEmpty, standInOf } from './settings.ts';

/** Servers add text of their own to a prompt, such as how to call tools. */
const TEMPLATE_TOKENS = 1024;
/** For a usage that is not reported. Prose has about four, so this errs on the high side. */
const BYTES_PER_TOKEN = 3;
/** The price list has only standard rates. Providers ask about twice those for these tiers. */
const PRIORITY_TIERS: ReadonlySet<unknown> = new Set(['priority', 'fast']);
const PRIORITY_FACTOR = 2;
/** What Anthropic asks for a write to the cache, as a multiple of the price of input. */
const CACHE_WRITE_FACTOR = { brief: 1.25, hourly: 2 };
const MILLION = 1_000_000;

export interface ReplyLimits extends ReplyBound {
  /** The most that one token of a reply costs, or null if the price is unknown. */
  readonly usdPerToken: number | null;
}

export async function priceIsKnown(config: ModelConfig, environment: Environment): Promise<boolean> {
  return (await tariffOf(config, environment)) !== null;
}

export async function replyLimitsOf(
  config: ModelConfig,
  environment: Environment,
): Promise<ReplyLimits | undefined> {
  if (standInOf(config, environment) !== undefined) return undefined;
  const tariff = await tariffOf(config, environment);
  return {
    ...replyBoundOf(config, environment),
    usdPerToken: tariff && tariff.upperUsd(0, MILLION) / MILLION,
  };
}

/**
 * The most that one call can cost, or null if the price is unknown. No token is shorter than a byte, which bounds
 * the text of the input. The output is bounded only if `params` holds a cap.
 */
export async function estimateUpperUsd(
  config: ModelConfig,
  prompt: Prompt,
  environment: Environment,
): Promise<number | null> {
  const tariff = await tariffOf(config, environment);
  if (tariff === null) return null;
  const input =
    bytesOf(requestOf(config, resolveModel(config, environment), prompt), prompt) + TEMPLATE_TOKENS;
  const { tokens, choices } = replyBoundOf(config, environment);
  return tidy(tariff.upperUsd(input, tokens * choices));
}

/** The charge for a request that reached the model. What the server did not count is judged from the text. */
export async function chargeForExchange(
  { request, prompt }: { request: object; prompt: Prompt },
  { usage, outputBytes, finished, done }: ReplyReader,
  config: ModelConfig,
  environment: Environment,
): Promise<Charge> {
  const countsOutput =
    outputBytes === 0 || (usage && usage.totalTokens > usage.inputTokens && (finished || done));
  if (usage && usage.totalTokens > 0 && countsOutput) return chargeFor(usage, config, environment);
  const inputTokens = usage?.inputTokens || Math.ceil(bytesOf(request, prompt) / BYTES_PER_TOKEN);
  const written = Math.ceil(outputBytes / BYTES_PER_TOKEN) * replyBoundOf(config, environment).choices;
  const outputTokens = Math.max(usage?.outputTokens ?? 0, written);
  const judged = { ...usage, inputTokens, outputTokens, totalTokens: inputTokens + outputTokens };
  return { ...(await chargeFor(judged, config, environment)), estimated: true };
}

export async function chargeFor(
  reported: ReportedUsage,
  config: ModelConfig,
  environment: Environment,
): Promise<Charge> {
  const { cacheWriteTokens = 0, costUsd, tier, ...usage } = reported;
  // A proxy reports 0 for a model whose price it does not know, so that is never taken for a price.
  if (costUsd) return { usage, usd: tidy(costUsd) };
  const input = usage.inputTokens;
  const cacheRead = Math.min(usage.cachedTokens ?? 0, input);
  const cacheWrite = Math.min(cacheWriteTokens, input - cacheRead);
  // Gemini and xAI count reasoning in the total alone, and bill it as output.
  const output = Math.max(usage.outputTokens, usage.totalTokens - input);
  try {
    const tariff = await tariffOf(config, environment, tier);
    return {
      usage,
      usd: tariff ? tidy(tariff.usd({ input, cacheRead, cacheWrite, output })) : null,
    };
  } catch {
    // The reply has been paid for, and is worth more than its price.
    return { usage, usd: null };
  }
}

/** An entry's own `price` is taken to be that of the tier that it asks for. */
async function tariffOf(
  config: ModelConfig,
  environment: Environment,
  tier: unknown = config.params.speed ?? config.params.service_tier,
): Promise<Tariff | null> {
  if (standInOf(config, environment) !== undefined) return flatTariff({ input: 0, output: 0 });
  const { cache_control: cache } = config.params;
  const hourly = isJsonObject(cache) && cache.ttl === '1h';
  const writes = config.api === 'anthropic' && cache !== null;
  if (config.price)
    return flatTariff(config.price, writes ? CACHE_WRITE_FACTOR[hourly ? 'hourly' : 'brief'] : 1);
  const model = resolveOrEmpty(config.model, environment);
  const baseUrl = resolveOrEmpty(config.baseUrl, environment);
  const listed = model === '' || baseUrl === '' ? null : await listedTariff(model, baseUrl, hourly);
  if (listed === null || !PRIORITY_TIERS.has(tier)) return listed;
  return {
    usd: (tokens) => PRIORITY_FACTOR * listed.usd(tokens),
    upperUsd: (input, output) => PRIORITY_FACTOR * listed.upperUsd(input, output),
  };
}

function flatTariff(price: ModelPrice, writeFactor = 1): Tariff {
  const cachedRate = price.cachedInput ?? price.input;
  const writeRate = price.cacheWrite ?? price.input * writeFactor;
  return {
    usd: ({ input, cacheRead, cacheWrite, output }) =>
      ((input - cacheRead - cacheWrite) * price.input +
        cacheRead * cachedRate +
        cacheWrite * writeRate +
        output * price.output) /
      MILLION,
    upperUsd: (input, output) =>
      (input * Math.max(price.input, cachedRate, writeRate) + output * price.output) / MILLION,
  };
}

/** An image or a PDF is not read as its base64, so it counts as text of its own estimated tokens. */
function bytesOf(request: object, { messages }: Prompt): number {
  return messages
    .flatMap(attachmentsOf)
    .reduce(
      (sum, { data = '', tokens }) => sum - data.length + tokens * BYTES_PER_TOKEN,
      Buffer.byteLength(JSON.stringify(request)),
    );
}

/** Drops floating-point dust, such as the end of 0.0048000000000000004. */
function tidy(usd: number): number {
  return Number(usd.toFixed(12));
}
