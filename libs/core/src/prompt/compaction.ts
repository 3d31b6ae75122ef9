// Makes a long conversation fit. It calls no model, so it costs nothing, cannot fail and cannot invent.
import { shorten, type Compaction, type Message } from '@belay/contracts';
import type { RunState } from '../run/state.ts';
import { assemblePrompt, type Cut } from './assemble.ts';
import { asData, groundingOf } from './grounding.ts';
import { promptTokens, tokensIn, tokensOf } from './tokens.ts';

/** The rest of a window is for the reply, and for error in the estimate. */
const USABLE_SHARE = 0.8;
const SHARE_AFTER_OVERFLOW = 0.75;
/** Cutting well below the limit leaves the prompt's start unchanged, and so cached, for many steps. */
const KEPT_SHARE = 0.5;
const DIGEST_SHARE = 0.15;
const LARGEST_DIGEST = 2000;
const SMALLEST_CLIP = 32;
const LINE_LENGTH = 160;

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

/** A cut for a prompt that the provider has refused as too long. */
export function compactAfterOverflow(state: RunState, earlier: readonly Message[]): Compaction | undefined {
  const tokensBefore = promptTokens(assemblePrompt(state, earlier));
  const limit = Math.floor(tokensBefore * SHARE_AFTER_OVERFLOW);
  return compact(state, earlier, { reason: 'overflow', limit, tokensBefore });
}

/** Undefined where no cut would help, so that compacting always comes to an end. */
function compact(
  before: RunState,
  earlier: readonly Message[],
  need: Pick<Compaction, 'reason' | 'limit' | 'tokensBefore'>,
): Compaction | undefined {
  // The cut will bring the grounding up to date, and a refreshed source may have grown.
  const state = { ...before, context: { ...before.context, grounding: groundingOf(before) } };
  const all = [...earlier, ...state.messages];
  const fixed = promptTokens(assemblePrompt(state, earlier, { dropped: all.length, digest: '' }));
  const room = Math.max(0, need.limit - fixed);
  // The model has not yet read the answers to its last reply, so those are never dropped.
  const unread = Math.max(
    earlier.length,
    all.findLastIndex(({ role }) => role === 'assistant'),
  );
  const dropped = firstKept(all, state.context.compaction?.dropped ?? 0, unread, room * KEPT_SHARE);
  const gone = all.slice(0, dropped).filter((_message, index) => index !== earlier.length);
  const digest = gone.length > 0 ? digestOf(gone, Math.min(LARGEST_DIGEST, room * DIGEST_SHARE)) : '';

  let cut: Cut = { dropped, digest };
  if (promptTokens(assemblePrompt(state, earlier, cut)) > need.limit) {
    cut = { ...cut, clip: { through: all.length, tokens: fairShare(all.slice(dropped), room * KEPT_SHARE) } };
  }
  const tokensAfter = promptTokens(assemblePrompt(state, earlier, cut));
  return tokensAfter < need.tokensBefore * 0.95 ? { ...need, ...cut, tokensAfter } : undefined;
}

/** The earliest start that fits `tokens`. It is never a tool's answer, which would be parted from its call. */
function firstKept(all: readonly Message[], least: number, most: number, tokens: number): number {
  let first = most;
  let total = all.slice(most).reduce((sum, message) => sum + tokensOf(message), 0);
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
    .map(tokensOf)
    .toSorted((a, b) => a - b);
  let left = tokens;
  for (const [index, size] of sizes.entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return Math.max(SMALLEST_CLIP, Math.floor(share));
    left -= size;
  }
  return Math.max(SMALLEST_CLIP, sizes.at(-1) ?? 0);
}

/**
 * Summarises dropped messages: a count of every call, so that the model does not repeat one, and then the latest lines.
 */
function digestOf(gone: readonly Message[], tokens: number): string {
  const counts = new Map<string, number>();
  for (const message of gone) {
    if (message.role !== 'tool') continue;
    const label = `${shorten(message.tool, 64)}${message.ok ? '' : ' (failed)'}`;
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const totals = shorten(
    [...counts].map(([label, count]) => `${label} x${count}`).join(', '),
    4 * LINE_LENGTH,
  );
  const lines: string[] = [];
  let left = tokens - tokensIn(totals);
  for (const message of gone.toReversed()) {
    const line = shorten(lineOf(message), LINE_LENGTH).replace(/\s+/g, ' ');
    left -= tokensIn(line) + 1;
    if (left < 0) break;
    lines.push(line);
  }
  const body = [...(totals ? [`Calls made: ${totals}`] : []), ...lines.toReversed()].join('\n');
  return `[${gone.length} earlier messages were left out to save room. This is a digest of them.]\n${asData('history', 'digest', body)}`;
}

function lineOf(message: Message): string {
  if (message.role === 'user') return `User: ${message.text}`;
  if (message.role === 'tool') return `${message.tool} gave: ${message.text}`;
  return `You: ${[message.text, ...message.calls.map(({ tool, args }) => `${tool}(${JSON.stringify(args)})`)].join(' ').trim()}`;
}
