// belay.yaml. Here and in the other schemas, a list or mapping may be null: that is what remains of one
// whose entries are all commented out.
import { alertKind, modelApi, roleName, scopeName } from '@belay/contracts';
import { z } from 'zod';
import {
  callTimeout,
  decimalText,
  dottedName,
  exactNumber,
  mapping,
  plainName,
  retry,
  timezone,
} from './common.ts';

const usd = z.number().nonnegative();

export const modelSchema = z.strictObject({
  model: z.string().nullish().describe("The provider's name for the model. May hold ${VAR}."),
  baseUrl: z
    .string()
    .optional()
    .describe("The server's address. By default OpenAI's, or Anthropic's for that api. May hold ${VAR}."),
  apiKey: z.string().optional().describe('Write ${VAR}, so that the key stays out of the log.'),
  headers: z
    .record(z.string(), z.string())
    .nullish()
    .describe('Sent with each request. Values may hold ${VAR}.'),
  api: modelApi
    .default('chat')
    .describe('Which API of the server to call: Chat Completions, Responses or Anthropic Messages.'),
  stream: z.boolean().default(true).describe('Whether to ask for the reply as a stream.'),
  params: mapping.nullish().describe('Passed through in each request, such as temperature.'),
  price: z
    .strictObject({
      input: usd.describe('USD per million prompt tokens.'),
      output: usd.describe('USD per million reply tokens.'),
      cachedInput: usd.optional().describe('USD per million cached prompt tokens.'),
      cacheWrite: usd.optional().describe('USD per million prompt tokens that are written to the cache.'),
    })
    .optional()
    .describe('Optional for well-known models at their own providers.'),
  timeout: callTimeout.prefault('5m').describe('How long one attempt may take.'),
  retry,
  contextWindow: z.int().min(1).optional().describe('How many tokens the model can take in one request.'),
  standIn: z
    .string()
    .min(1)
    .optional()
    .describe('A script in this folder that answers when `model` is empty.'),
});

const budgetSchema = z.strictObject({
  limit: z
    .union([
      exactNumber,
      z.string().regex(/^\d{1,30}(\.\d{1,30})?$/, 'expected an amount such as 500 or 0.25'),
    ])
    .transform(decimalText)
    .describe('The most that may be spent in one window, by each key.'),
  per: z.enum(['hour', 'day', 'month', 'total']).describe('The window: hour, day, month or total.'),
  timezone: timezone.describe('The IANA time zone in which windows begin.'),
});

const alertSchema = z.strictObject({
  on: z.array(alertKind).min(1).describe('A list of the events that send the alert.'),
  webhook: z
    .strictObject({
      url: z.string().describe('The address to post to. May hold ${VAR}.'),
      secret: z
        .string()
        .optional()
        .describe('Signs each request. Write ${VAR}, so that it stays out of the log.'),
    })
    .describe('Where the alert goes.'),
});

const roleSchema = z.strictObject({
  scopes: z.array(scopeName).min(1).describe('A list of the scopes that the role gives.'),
  // Not null like other lists: with its entries commented out, the role must not come to reach everything.
  definitions: z
    .array(plainName)
    .min(1)
    .optional()
    .describe('A list of the only agents on which it gives them. By default all.'),
});

export const settingsSchema = z.strictObject({
  models: z
    .record(dottedName, modelSchema)
    .nullish()
    .describe('By name. Agents use "default" unless they say otherwise.'),
  budgets: z.record(plainName, budgetSchema).nullish().describe('Limits that all runs share, by name.'),
  alerts: z.array(alertSchema).nullish().describe('Webhooks to call when something needs attention.'),
  roles: z
    .record(roleName, roleSchema)
    .nullish()
    .describe('What people and keys may do, by the name of the role.'),
});
