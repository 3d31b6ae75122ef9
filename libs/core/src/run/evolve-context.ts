// What surrounds the conversation in a prompt: context sources, memory and compaction.
import { named, type BodyOf, type Message, type RunEventBody } from '@belay/contracts';
import { briefingOf, refreshOf } from '../prompt/briefing.ts';
import { inheritedContext } from './fork.ts';
import { isOvertaken } from './resumed.ts';
import { lookupOf } from './shown.ts';
import type { ContextState, Lookup, RunState } from './state.ts';

export function evolveContext(state: RunState, event: RunEventBody): ContextState {
  const { context } = state;
  switch (event.type) {
    case 'history_inherited':
      return inheritedContext(context, event);
    case 'turn_started':
      // What the retry inherited is older than what the turns since have read.
      return isOvertaken(state, event)
        ? { ...context, sources: {}, notes: undefined, briefing: undefined, compaction: undefined }
        : context;
    case 'source_read': {
      const read = { ...valueRead(context, event), step: state.step };
      return { ...context, sources: { ...context.sources, [event.name]: read } };
    }
    case 'read_failed': {
      const { purpose, name, error, attempt, retryAt } = event;
      return {
        ...context,
        readOutage: { purpose, name, error, failures: attempt, readyAt: Date.parse(retryAt) },
      };
    }
    case 'reasoning':
      return { ...context, readOutage: undefined };
    case 'memory_loaded':
      return { ...context, notes: event.notes };
    case 'context_loaded':
      // A fork may already have inherited its origin's briefing.
      return { ...context, briefing: context.briefing ?? briefingOf(state) };
    case 'context_compacted': {
      const { reason, dropped, digest, clip, limit, tokensBefore, tokensAfter, carry } = event;
      const compaction = {
        reason,
        dropped,
        digest,
        clip,
        limit,
        tokensBefore,
        tokensAfter,
        ...(carry && { carry }),
      };
      // Refreshed values may be among what was dropped, so the briefing is brought up to date.
      return { ...context, compaction, compactions: context.compactions + 1, briefing: briefingOf(state) };
    }
    default:
      return context;
  }
}

/** A changed source is appended to the conversation, not put in place of the old, so that the prompt's start stays the same. */
export function refreshAfter(
  { context, pinned, stage }: RunState,
  event: BodyOf<'source_read'>,
): Message | undefined {
  const source = named(pinned.definition.context ?? [], event.name);
  const changed = stage === 'looping' && !event.unchanged && (event.ok || context.sources[event.name]?.ok);
  return changed && source ? refreshOf(source, valueRead(context, event)) : undefined;
}

function valueRead({ sources }: ContextState, event: BodyOf<'source_read'>): Lookup {
  const before = sources[event.name];
  return event.unchanged && before ? before : lookupOf(event);
}
