// A retry in a thread takes up a turn that the thread already holds. Nothing of that turn may count twice.
import type { BodyOf, Message, Resumed } from '@belay/contracts';
import { allCalls, type RunState } from './state.ts';

const GO_ON: Message = {
  role: 'user',
  text:
    '[An earlier turn of this conversation was cut off before its final answer. Finish what the user asked for there, ' +
    'as far as later messages have not changed or settled it. The calls that succeeded stand: do not make them again.]',
};

/** The run whose messages come before this one's in a prompt. A retry that repeats a turn takes that turn's place. */
export function turnBefore({ after, resumed }: Pick<RunState, 'after' | 'resumed'>): string | null {
  return resumed ? resumed.after : after;
}

/** For the retry of `origin`. An origin that never had a turn left nothing of its own in the thread. */
export function resuming(origin: RunState): Resumed | undefined {
  const { runId, thread } = origin.summary;
  if (thread === null || origin.stage === 'queued') return origin.resumed;
  return { ...origin.resumed, turn: runId, after: turnBefore(origin), calls: allCalls(origin).length };
}

/** What the run's messages begin with. */
export function openingOf({ messages }: RunState, resumed: Resumed | undefined): readonly Message[] {
  return resumed?.overtaken ? [GO_ON] : messages;
}

export function isOvertaken({ resumed }: RunState, { after }: BodyOf<'turn_started'>): boolean {
  return resumed !== undefined && after !== resumed.turn;
}

/**
 * If later turns have come, the turn stays where it was said. Moved to the end, a request would follow the message
 * that took it back.
 */
export function atItsTurn(
  state: RunState,
  event: BodyOf<'turn_started'>,
): Pick<RunState, 'resumed' | 'messages'> {
  const { resumed, messages } = state;
  return resumed && isOvertaken(state, event)
    ? { resumed: { ...resumed, after: event.after, overtaken: true }, messages: [GO_ON] }
    : { resumed, messages };
}
