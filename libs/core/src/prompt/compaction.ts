// Makes a long conversation fit. It calls no model, so it costs nothing, cannot fail and cannot invent.
import { attachmentTokens, withLatest, type Compaction, type Message } from '@belay/contracts';
import type { RunState } from '../run/state.ts';
import { assemblePrompt, type Cut } from './assemble.ts';
import { digestOf, leaveOut, NOTHING_LEFT_OUT } from './digest.ts';
import { briefingOf } from './briefing.ts';
import { modelsHashOf } from './thread-history.ts';
import { promptTokens, tokensOf } from './tokens.ts';

/** The rest of a window is for the reply, and for error in the estimate. */
const USABLE_SHARE = 0.8;
const SHARE_AFTER_OVERFLOW = 0.75;
/** Cutting well below the limit leaves the prompt's start unchanged, and so cached, for many steps. */
const KEPT_SHARE = 0.5;
const DIGEST_SHARE = 0.15;
/** Of the room beside the instructions and the intent's words. */
const ATTACHMENT_SHARE = 0.75;
const LARGEST_DIGEST = 2000;
const SMALLEST_CLIP = 32;

/** A cut for a prompt that has outgrown the model's window, or what an earlier overflow showed of it. */
export function compactToFit(
  state: RunState,
  earlier: readonly Message[],
  window = Infinity,
): Compaction | undefined {
  const limit = Math.min(Math.floor(window * USABLE_SHARE), state.context.compaction?.limit ?? Infinity);
  if (limit === Infinity) return undefined;
  const tokensBefore = promptTokens(assemblePrompt(state, earlier));
  return tokensBefore > limit
    ? compact(state, earlier, { reason: 'window', limit, tokensBefore })
    : undefined;
}

/**
 * A cut for a prompt that was too long for the provider. `window` is that of a server that cuts prompts in silence.
 * There a cut must fit at once, since a prompt that is only a little too long would go unnoticed.
 */
export function compactAfterOverflow(
  state: RunState,
  earlier: readonly Message[],
  window = Infinity,
): Compaction | undefined {
  const tokensBefore = promptTokens(assemblePrompt(state, earlier));
  const limit = Math.floor(Math.min(tokensBefore * SHARE_AFTER_OVERFLOW, window * USABLE_SHARE));
  const cut = compact(state, earlier, { reason: 'overflow', limit, tokensBefore });
  return cut && cut.tokensAfter <= window ? cut : undefined;
}

/** Undefined where no cut would help, so that compacting always comes to an end. */
function compact(
  before: RunState,
  earlier: readonly Message[],
  need: Pick<Compaction, 'reason' | 'limit' | 'tokensBefore'>,
): Compaction | undefined {
  // The cut will bring the briefing up to date, and a refreshed source may have grown.
  const state = { ...before, context: { ...before.context, briefing: briefingOf(before) } };
  const all = [...earlier, ...state.messages];
  const task = assemblePrompt(state, earlier, { dropped: all.length, digest: '' });
  const free = Math.max(0, need.limit - promptTokens(task) + attachmentTokens(task.messages));
  // The model has not yet read the answers to its last reply, so those are never dropped.
  const unread = Math.max(
    earlier.length,
    all.findLastIndex(({ role }) => role === 'assistant'),
  );
  const undroppable = all.filter((_message, index) => index === earlier.length || index >= unread);
  const allowed = Math.floor(free * ATTACHMENT_SHARE);
  const fitting = withLatest(undroppable, allowed, ({ tokens }) => tokens);
  const room = free - attachmentTokens(fitting);
  const isCrowded = attachmentTokens(fitting) < attachmentTokens(undroppable);
  const last = state.context.compaction;
  const dropped = firstKept(all, last?.dropped ?? 0, unread, room * KEPT_SHARE);
  // In a thread, what earlier cuts left out may no longer be at hand, so each digest builds on the last.
  const from = last?.carry ? last.dropped : 0;
  const gone = all.filter((_message, index) => index >= from && index < dropped && index !== earlier.length);
  const digestTokens = Math.min(LARGEST_DIGEST, room * DIGEST_SHARE);
  const leftOut = leaveOut(last?.carry?.leftOut ?? NOTHING_LEFT_OUT, gone, digestTokens);

  let cut: Cut = { dropped, digest: digestOf(leftOut) };
  if (isCrowded) cut = { ...cut, attachmentTokens: allowed };
  if (promptTokens(assemblePrompt(state, earlier, cut)) > need.limit) {
    cut = { ...cut, clip: { through: all.length, tokens: fairShare(all.slice(dropped), room * KEPT_SHARE) } };
  }
  const tokensAfter = promptTokens(assemblePrompt(state, earlier, cut));
  if (tokensAfter >= need.tokensBefore * 0.95) return undefined;
  if (state.summary.thread === null && state.after === null) return { ...need, ...cut, tokensAfter };
  const learnt =
    need.reason === 'overflow' ? { limit: need.limit, modelsHash: modelsHashOf(state) } : last?.carry?.learnt;
  return {
    ...need,
    ...cut,
    tokensAfter,
    carry: { earlier: earlier.length, leftOut, ...(learnt && { learnt }) },
  };
}

/** For a message whose attachments have their room already. */
function textTokens(message: Message): number {
  return tokensOf(message) - attachmentTokens([message]);
}

/** The earliest start that fits `tokens`. It is never a tool's answer, which would be parted from its call. */
function firstKept(all: readonly Message[], least: number, most: number, tokens: number): number {
  let first = most;
  let total = all.slice(most).reduce((sum, message) => sum + textTokens(message), 0);
  for (const [offset, message] of all.slice(least, most).toReversed().entries()) {
    total += tokensOf(message);
    if (total > tokens) break;
    if (message.role !== 'tool') first = most - 1 - offset;
  }
  return first;
}

/** The largest size at which all of `messages` fit `tokens`: short ones stay whole, and long ones share the rest. */
function fairShare(messages: readonly Message[], tokens: number): number {
  const sizes = messages
    .filter(({ role }) => role !== 'assistant')
    .map(textTokens)
    .toSorted((a, b) => a - b);
  let left = tokens;
  for (const [index, size] of sizes.entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return Math.max(SMALLEST_CLIP, Math.floor(share));
    left -= size;
  }
  return Math.max(SMALLEST_CLIP, sizes.at(-1) ?? 0);
}
