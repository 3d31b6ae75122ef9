// What a new message from the customer means for calls that wait for a person.
import { refuse, type Refusal } from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { fail, withdrawApproval } from './ending.ts';
import type { Call, RunState } from './state.ts';

const NOT_CONFIRMED =
  'This call was not made: the customer wrote a new message instead of confirming it. Do not ask for it again now.';
/** Not for a call in the background, whose result is told in a turn after that message. */
const MAKE_WAY = ' End this turn, and their message follows.';

/** Whether the call, or one in its child run, waits for a confirmation. */
export function awaitsCustomer({ phase }: Call): boolean {
  return (phase.is === 'reviewing' || phase.is === 'delegated') && phase.confirm === true;
}

/** A review records the message in its own stream, so that it and a decision cannot pass each other. */
export function noteMessage(draft: Draft, { messageId }: CommandOf<'note_message'>): void {
  for (const call of draft.state.calls) {
    const { callId, phase } = call;
    if (phase.is !== 'reviewing' || phase.arrived?.includes(messageId)) continue;
    if (phase.confirm) {
      withdrawApproval(draft, call, 'The customer wrote a new message.');
      fail(draft, call, 'withdrawn', call.background ? NOT_CONFIRMED : NOT_CONFIRMED + MAKE_WAY);
    } else draft.emit({ type: 'message_arrived', callId, approvalId: phase.approvalId, messageId });
  }
}

export function messagesNoted({ calls }: RunState): string[] {
  return calls.flatMap(({ phase }) => (phase.is === 'reviewing' ? (phase.arrived ?? []) : []));
}

export function unseenMessage(
  { phase }: Call,
  { decision, seen, later }: CommandOf<'decide_approval'>,
): Refusal | undefined {
  if (decision !== 'approve' || phase.is !== 'reviewing' || phase.confirm) return undefined;
  const newest = phase.arrived?.findLast((id) => !later?.known.includes(id)) ?? later?.newest;
  if (newest === undefined || newest === seen) return undefined;
  return refuse(
    'conflict',
    "The customer has written since. Read the approval's `laterMessages`, and name the newest in `seen` (`--seen` on the command line) to approve it.",
  );
}
