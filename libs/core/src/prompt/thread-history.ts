// What a run takes over from the runs before it in its thread.
import { hashOf, unlessGone, type Compaction, type Message } from '@belay/contracts';
import { turnBefore } from '../run/resumed.ts';
import type { RunState } from '../run/state.ts';

/** A turn without `wholeThread` was started by 0.1.0, which read this many runs and none of their compactions. */
const RUNS_READ_WITHOUT_WHOLE_THREAD = 1000;

export interface ThreadPart extends Pick<RunState, 'after' | 'resumed' | 'messages'> {
  readonly context: Pick<RunState['context'], 'compaction'>;
}

export interface ThreadHistory {
  /** The messages that no compaction has left out, oldest first. */
  readonly earlier: Message[];
  /** The thread's last compaction, as the run starts with it: its digest, and the limit that an overflow taught. */
  readonly carried: Compaction | undefined;
}

/** Reads back only as far as the messages that are still kept, so its cost is that of the prompt, not of the thread. */
export async function threadHistory(
  run: Pick<RunState, 'after' | 'resumed' | 'wholeThread' | 'pinned'>,
  readEnded: (runId: string) => Promise<ThreadPart>,
): Promise<ThreadHistory> {
  const mostRuns = run.wholeThread ? Infinity : RUNS_READ_WITHOUT_WHOLE_THREAD;
  const parts: (readonly Message[])[] = [];
  let last: Compaction | undefined;
  let wanted = Infinity;
  for (let after = turnBefore(run); after !== null && wanted > 0 && parts.length < mostRuns;) {
    const part: ThreadPart | undefined = await readEnded(after).catch(unlessGone);
    // The thread begins anew after an erased turn.
    if (part === undefined) break;
    const { compaction } = part.context;
    const carry = run.wholeThread && compaction?.carry;
    // Positive where the cut fell within the run's own messages, and negative where it kept some from before.
    const cutAt = carry ? compaction.dropped - carry.earlier : -Infinity;
    const kept = part.messages.filter((_message, index) => index === 0 || index >= cutAt).slice(-wanted);
    parts.push(kept);
    wanted = Math.min(wanted - kept.length, -cutAt);
    if (carry) last ??= compaction;
    after = turnBefore(part);
  }
  return { earlier: parts.toReversed().flat(), carried: last && carriedOver(last, run) };
}

/** The run as its prompt sees it. The thread's compaction stands until the run makes one of its own. */
export function withCarried(run: RunState, { carried, earlier }: ThreadHistory): RunState {
  const own = run.context.compaction;
  const compaction = own ? withEarlier(own, earlier.length) : carried;
  return compaction === own ? run : { ...run, context: { ...run.context, compaction } };
}

/** A cut counts messages from the thread's first, so it moves back when the oldest turns are erased during the run. */
function withEarlier(cut: Compaction, earlier: number): Compaction {
  const { carry, clip, dropped } = cut;
  if (carry === undefined || carry.earlier <= earlier) return cut;
  const moved = (index: number): number => Math.max(0, index - (carry.earlier - earlier));
  const clipped = clip && { clip: { ...clip, through: moved(clip.through) } };
  return { ...cut, dropped: moved(dropped), ...clipped, carry: { ...carry, earlier } };
}

/** What an overflow taught holds only for the models that it was learnt on. */
export function modelsHashOf({ pinned }: Pick<RunState, 'pinned'>): string {
  return hashOf(pinned.definition.models);
}

function carriedOver(last: Compaction, run: Pick<RunState, 'pinned'>): Compaction {
  const { carry } = last;
  const learnt = carry?.learnt && carry.learnt.modelsHash === modelsHashOf(run) ? carry.learnt : undefined;
  const limit = learnt?.limit ?? Infinity;
  const uncut = { dropped: 0, clip: undefined, attachmentTokens: undefined };
  return { ...last, ...uncut, limit, carry: carry && { ...carry, learnt } };
}
