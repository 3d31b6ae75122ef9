// What a log cannot tell a back-test about grounding and taint.
import { hashOf, named, type Definition, type Verdict } from '@belay/contracts';
import { conversationOf, readsAlike, readsConversation, type Call, type RunState } from '@belay/core';

/** A value that has no source might have been in context that the run never loaded. */
export function groundingGap(
  was: Definition,
  is: Definition,
  { tool }: Call,
  verdict: Verdict | undefined,
): string | undefined {
  if (!verdict?.sources?.some(({ source }) => source === null)) return undefined;
  const unread = (named(is.grants, tool)?.grounded ?? [])
    .flatMap(({ from }) => from)
    .find(
      ({ kind, name = '' }) =>
        kind === 'context' && named(is.context ?? [], name)?.kind === 'tool' && !readsAlike(was, is, name),
    );
  return unread && `the context source ${unread.name} was not recorded with these arguments`;
}

/**
 * The run as it would stand if its notes were tainted, where nobody can tell. A note is marked when it is written, so
 * one from before a tool was `untrusted` has no mark.
 */
export function ifNotesTainted(recorded: RunState, recast: RunState): RunState | undefined {
  const { pinned, calls, provenance, alsoUntrusted = {} } = recast;
  const isNewlyMarked = Object.entries(alsoUntrusted).some(([name, untrusted]) => {
    const tool = named(recorded.pinned.definition.tools, name);
    return tool !== undefined && hashOf([tool.untrusted ?? null]) !== hashOf([untrusted]);
  });
  const isRead = calls.some(
    ({ tool, phase }) => phase.is === 'checking' && readsConversation(named(pinned.definition.grants, tool)),
  );
  if (!isNewlyMarked || !isRead) return undefined;
  const { settled, recent } = conversationOf(recast);
  const hasNotes = [recent, settled].some(({ parts }) =>
    parts.some((part) => part.provenance.entries.some(({ is }) => is === 'notes')),
  );
  return hasNotes ? { ...recast, provenance: { ...provenance, tainted: true } } : undefined;
}

export function taintGap(verdict: Verdict | undefined, ifTainted: Verdict | undefined): string | undefined {
  return verdict?.result === ifTainted?.result
    ? undefined
    : 'it depends on thread.tainted, and the log does not say whether its notes were tainted';
}
