// How long a reply may be, so that it keeps within the run's limits and its budget.
import type { ModelAnswer, ModelConfig, ReplyCap } from '@belay/contracts';
import { spent, type RunState } from '@belay/core';
import type { Models } from '@belay/models';

/** A shorter reply would be of no use. */
const SHORTEST_REPLY = 256;
/** No model writes more, so a run that can afford this needs no cap. */
const LONGEST_REPLY = 400_000;
/** What compaction leaves free. Some servers refuse a request whose prompt and cap together pass the window. */
const WINDOW_SHARE = 0.2;
const CAP_FIELD = /max_(\w+_)?tokens/;
const WANTS_NEWER_NAME = /use\W+max_completion_tokens/i;

/** `undefined` leaves the request as `params` has it. */
export type Caps = readonly [ReplyCap | undefined, ...ReplyCap[]];

/** The cap to send, then ever smaller ones for a budget that cannot pay for it. */
export async function capsFor(run: RunState, config: ModelConfig, models: Models): Promise<Caps> {
  const { maxTokens = Infinity, maxUsd = Infinity } = run.limits;
  const hasBudget = run.pinned.definition.model.budget !== undefined;
  const isLimited = hasBudget || maxTokens < Infinity || maxUsd < Infinity;
  const limits = isLimited ? await models.replyLimits(config) : undefined;
  if (limits === undefined) return [undefined];

  const { fields, stated, choices, usdPerToken } = limits;
  const { tokens, usd } = spent(run);
  const payable = usdPerToken ? (maxUsd - (usd ?? 0)) / usdPerToken : Infinity;
  const affordable = Math.min(maxTokens - tokens, payable) / choices;
  const room = stated ? affordable : Math.min(affordable, (config.contextWindow ?? Infinity) * WINDOW_SHARE);
  const most = Math.min(limits.tokens, Math.max(SHORTEST_REPLY, Math.floor(room)));
  const capAt = (length: number): ReplyCap => Object.fromEntries(fields.map((field) => [field, length]));
  if (stated) return [most < limits.tokens ? capAt(most) : undefined];
  if (!hasBudget && affordable >= LONGEST_REPLY) return [undefined];

  const smaller: ReplyCap[] = [];
  for (let length = most >> 1; length >= SHORTEST_REPLY; length >>= 1) smaller.push(capAt(length));
  return [capAt(most), ...smaller];
}

/**
 * Asks under `cap`, and under another for as long as the server refuses the cap itself, as one with a small window
 * does. A refusal costs nothing and no cap grows, so what was reserved covers them all.
 */
export async function askWithin(
  cap: ReplyCap | undefined,
  ask: (cap: ReplyCap | undefined) => Promise<ModelAnswer>,
): Promise<{ answer: ModelAnswer; cap: ReplyCap | undefined }> {
  const answer = await ask(cap);
  const next = cap && capAfter(answer, cap);
  return next ? askWithin(next, ask) : { answer, cap };
}

function capAfter(answer: ModelAnswer, cap: ReplyCap): ReplyCap | undefined {
  if (answer.ok || ![400, 422].includes(answer.failure.status ?? 0)) return undefined;
  const { message } = answer.failure;
  const { max_tokens: older, ...others } = cap;
  if (older && WANTS_NEWER_NAME.test(message) && Object.keys(others).length === 0)
    return { max_completion_tokens: older };
  const length = Math.min(...Object.values(cap));
  const namesCap = CAP_FIELD.test(message) || new RegExp(`\\b${length}\\b`).test(message);
  if (!namesCap || length >> 1 < SHORTEST_REPLY) return undefined;
  return Object.fromEntries(Object.keys(cap).map((field) => [field, length >> 1]));
}
