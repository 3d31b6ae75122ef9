// The keys of the index by which an erasure finds what belongs together.
import type { EventOf } from '@belay/contracts';

export const LINKS = {
  /** The runs of one person. */
  subject: (subject: string): string => `subject ${subject}`,
  /** The runs of a definition that began without a subject. */
  unassigned: (definition: string): string => `unassigned ${definition}`,
  /** The runs that came from this one. */
  origin: (runId: string): string => `origin ${runId}`,
  turn: (definition: string, thread: string): string => `turn ${definition} ${thread}`,
  /** The streams that refer to a large value. */
  content: (hash: string): string => `content ${hash}`,
  /** The firings of a definition that have read a list. */
  list: (definition: string): string => `list ${definition}`,
} as const;

type Start = EventOf<'run_started'>;

/** The runs from which this one took words: as a child, a fork, the turn for a result, an undo or a retry. */
export function originsOf({ parent, forkedFrom, resultOf, undoOf, retryOf }: Start): string[] {
  return [parent?.runId, forkedFrom?.runId, resultOf?.runId, undoOf, retryOf].filter(
    (it) => it !== undefined,
  );
}

export function linksOfStart(start: Start): string[] {
  const { subject, definition, thread } = start;
  return [
    subject === undefined ? LINKS.unassigned(definition) : LINKS.subject(subject),
    ...originsOf(start).map(LINKS.origin),
    ...(thread === null ? [] : [LINKS.turn(definition, thread)]),
  ];
}
