// Where an approval stands, in words.
import type { Approval, ApprovedCall } from '@belay/contracts';
import { plural, titled, visible } from '../format.ts';
import { DECIDED } from '../run/notes.ts';
import type { Tone } from '../ui/parts.tsx';

export interface Standing {
  readonly tone: Tone;
  readonly badge: string;
  /** What became of the call. */
  readonly sentence?: string;
}

const NAMED_ARGUMENTS = 4;
const NAMED_LENGTH = 30;

const CALLS: Readonly<Record<ApprovedCall['status'], Standing>> = {
  pending: { tone: 'accent', badge: 'Not made yet', sentence: 'The call has not been made yet' },
  sent: { tone: 'accent', badge: 'Under way', sentence: 'The call is under way' },
  made: { tone: 'good', badge: 'Made', sentence: 'The call was made' },
  held: { tone: 'warn', badge: 'Held', sentence: 'The call is held, and has not been made' },
  refused: { tone: 'bad', badge: 'Refused', sentence: 'The call was refused, and not made' },
  failed: { tone: 'bad', badge: 'Failed', sentence: 'The call was sent, and failed' },
  unknown: {
    tone: 'warn',
    badge: 'Effect unknown',
    sentence: 'The call was sent, and may or may not have acted',
  },
  asked_again: { tone: 'other', badge: 'Asked again', sentence: 'The call went on to another approval' },
};

const NOT_MADE = 'The call was not made.';

export function standingOf({ status, kind, decision, call, voted, note }: Approval): Standing {
  if (status === 'pending') {
    if (kind === 'uncertain') return { tone: 'bad', badge: 'Effect unknown' };
    if (kind === 'confirm') return { tone: 'other', badge: 'Waits for the customer' };
    return voted ? { tone: 'other', badge: 'Waits for others' } : { tone: 'warn', badge: 'Needs review' };
  }
  if (call) {
    const { sentence, ...look } = CALLS[call.status];
    return { ...look, sentence: call.reason ? `${sentence}: ${call.reason}` : `${sentence}.` };
  }
  if (status === 'expired') return { tone: 'plain', badge: 'Expired', sentence: NOT_MADE };
  if (decision === null) return { tone: 'plain', badge: 'Withdrawn', sentence: note ?? '' };
  if (decision === 'reject') return { tone: 'bad', badge: 'Rejected', sentence: NOT_MADE };
  if (decision === 'retry')
    return { tone: 'plain', badge: 'Did not happen', sentence: 'Its run has ended, so nothing is sent.' };
  return decision === 'happened'
    ? { tone: 'good', badge: 'Happened' }
    : { tone: 'plain', badge: DECIDED[decision] };
}

/** Who ended an approval, and how. */
export function verdictOf(approval: Approval, isOwn: boolean): string {
  const { status, decision, decidedBy, note, needsAnother, proposedArgs } = approval;
  if (status === 'expired') return 'Nobody decided in time.';
  if (decision === null) return 'This no longer needs a decision.';
  const verb = needsAnother ? 'Edited' : `${DECIDED[decision]}${proposedArgs ? ' with an edit' : ''}`;
  return `${verb} by ${isOwn ? 'you' : decidedBy}${note ? `: ${note}` : '.'}`;
}

/** Such as "2 more approvals from finance and 1 more approval from support". */
export function stillNeeded({ quorums = [] }: Approval): string {
  const open = quorums.filter(({ missing }) => missing > 0);
  return open
    .map(
      ({ by, quorum, missing }) =>
        `${plural(missing, missing < quorum ? 'more approval' : 'approval')}${by ? ` from ${by}` : ''}`,
    )
    .join(' and ');
}

/** One line by which a person can tell a request from its neighbours. */
export function nameOf({ tool, args }: Approval): string {
  const parts = Object.entries(args).flatMap(([name, value]) => {
    if (typeof value === 'object') return [];
    const text = String(value);
    return `${titled(name).toLowerCase()} ${text.length > NAMED_LENGTH ? `${text.slice(0, NAMED_LENGTH)}…` : text}`;
  });
  const shown = parts.length > NAMED_ARGUMENTS ? [...parts.slice(0, NAMED_ARGUMENTS), '…'] : parts;
  return visible(`${titled(tool)}${shown.length > 0 ? ` (${shown.join(', ')})` : ''}`);
}

/** Whether reading it again could tell anything new. */
export function mayChange({ status, call }: Approval): boolean {
  return status === 'pending' || ['pending', 'held', 'sent', 'unknown'].includes(call?.status ?? '');
}
