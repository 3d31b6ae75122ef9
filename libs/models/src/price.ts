import type { Charge, Environment, ModelConfig, ModelPrice, Prompt } from '@belay/contracts';
import type { ReportedUsage } from './format.ts';
import { FORMATS } from './formats.ts';
import { listedTariff, type Tariff } from './price-list.ts';
import { resolveModel, resolveOrEmpty, standInOf } from './settings.ts';

/** What an estimate allows for a reply when `params` sets no limit on it. */
export const ASSUMED_OUTPUT_TOKENS = 32_768;
/** Servers add text of their own to a prompt, such as how to call tools. */
const TEMPLATE_TOKENS = 1024;
const MILLION = 1_000_000;

export async function priceIsKnown(config: ModelConfig, environment: Environment): Promise<boolean> {
  return (await tariffOf(config, environment)) !== null;
}

/**
 * The most that one call can cost, or null if the price is unknown. No token is shorter than a byte, which bounds
 * the input. The output is bounded only if `params` limits it; otherwise `ASSUMED_OUTPUT_TOKENS` stands for it.
 */
export async function estimateUpperUsd(
  config: ModelConfig,
  prompt: Prompt,
  environment: Environment,
): Promise<number | null> {
  const tariff = await tariffOf(config, environment);
  if (tariff === null) return null;
  const format = FORMATS[config.api];
  const request = format.request(config, resolveModel(config, environment), prompt);
  const input = Buffer.byteLength(JSON.stringify(request)) + TEMPLATE_TOKENS;
  const { n } = config.params;
  // Where two are set, servers differ in which one they heed.
  const limits = format.outputLimits.map((field) => config.params[field]).filter(isPositive);
  const perChoice = limits.length > 0 ? Math.max(...limits) : ASSUMED_OUTPUT_TOKENS;
  return tidy(tariff.upperUsd(input, Math.ceil(perChoice * (isPositive(n) ? n : 1))));
}

export async function chargeFor(
  reported: ReportedUsage | null,
  config: ModelConfig,
  environment: Environment,
): Promise<Charge> {
  if (reported === null) return { usage: null, usd: null };
  const { cacheWriteTokens = 0, ...usage } = reported;
  const input = usage.inputTokens;
  const cacheRead = Math.min(usage.cachedTokens ?? 0, input);
  const cacheWrite = Math.min(cacheWriteTokens, input - cacheRead);
  // Gemini and xAI count reasoning in the total alone, and bill it as output.
  const output = Math.max(usage.outputTokens, usage.totalTokens - input);
  try {
    const tariff = await tariffOf(config, environment);
    return { usage, usd: tariff && tidy(tariff.usd({ input, cacheRead, cacheWrite, output })) };
  } catch {
    // The reply has been paid for, and is worth more than its price.
    return { usage, usd: null };
  }
}

async function tariffOf(config: ModelConfig, environment: Environment): Promise<Tariff | null> {
  if (standInOf(config, environment) !== undefined) return flatTariff({ input: 0, output: 0 });
  if (config.price) return flatTariff(config.price);
  const model = resolveOrEmpty(config.model, environment);
  return model === '' ? null : listedTariff(model, resolveOrEmpty(config.baseUrl, environment));
}

function flatTariff(price: ModelPrice): Tariff {
  const cachedRate = price.cachedInput ?? price.input;
  return {
    usd: ({ input, cacheRead, output }) =>
      ((input - cacheRead) * price.input + cacheRead * cachedRate + output * price.output) / MILLION,
    upperUsd: (input, output) =>
      (input * Math.max(price.input, cachedRate) + output * price.output) / MILLION,
  };
}

function isPositive(value: unknown): value is number {
  return typeof value === 'number' && value > 0;
}

/** Drops floating-point dust, such as the end of 0.0048000000000000004. */
function tidy(usd: number): number {
  return Number(usd.toFixed(12));
}
