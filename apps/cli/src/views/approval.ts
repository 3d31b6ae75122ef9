import {
  describeQuorum,
  describeSource,
  type Approval,
  type ApprovedCall,
  type Quorum,
} from '@belay/contracts';
import { safeJson, safeLine } from '../terminal/safe-text.ts';
import { paint } from '../terminal/style.ts';
import { formatTime } from './format.ts';

export type PendingCall = Pick<
  Approval,
  | 'approvalId'
  | 'kind'
  | 'tool'
  | 'args'
  | 'proposedArgs'
  | 'reason'
  | 'sources'
  | 'expiresAt'
  | 'settlesAt'
  | 'runEnded'
  | 'editable'
  | 'laterMessages'
  | 'overBudget'
  | 'barred'
  | 'votes'
> & { readonly quorums?: readonly (Quorum & { missing?: number })[] | undefined };

const TITLES: Readonly<Record<Approval['kind'], string>> = {
  review: 'for approval',
  confirm: 'for the customer to confirm',
  uncertain: 'whose effect is unknown',
};

/** The arguments are never shortened: whoever decides must see all that they decide on. */
export function formatCall(call: PendingCall): string {
  const { approvalId, kind, tool, args, proposedArgs, reason, expiresAt, settlesAt, runEnded } = call;
  return [
    paint('bold', safeLine(`Call of ${tool}, ${TITLES[kind]}`)),
    `  reason     ${safeLine(reason)}`,
    `  arguments  ${safeJson(args, 2).replaceAll('\n', `\n${' '.repeat(13)}`)}`,
    ...editsOf(args, proposedArgs).map((edit) => `  edited     ${edit}`),
    ...[...termsOf(call)].map(([label, text]) => `  ${label.padEnd(11)}${safeLine(text)}`),
    `  id         ${safeLine(approvalId)}`,
    ...(expiresAt === null ? [] : [`  expires    ${safeLine(formatTime(expiresAt))}`]),
    ...(settlesAt === undefined ? [] : [`  may land   until ${safeLine(formatTime(settlesAt))}`]),
    ...(runEnded ? ['  run        has ended, so retry only records that the call had no effect'] : []),
  ].join('\n');
}

function* termsOf({
  sources = [],
  editable,
  quorums,
  votes = [],
  laterMessages = [],
  overBudget,
}: PendingCall): Generator<[string, string]> {
  for (const value of sources) yield ['source', describeSource(value)];
  if (editable) yield ['editable', editable.join(', ') || 'nothing'];
  if (quorums) yield ['needs', wanted(quorums)];
  for (const { by, roles, note } of votes)
    yield ['vote', `${by}${roles.length > 0 ? ` (${roles.join(', ')})` : ''}${note ? `: ${note}` : ''}`];
  for (const { at, text } of laterMessages) yield ['message', `${formatTime(at)}: ${text}`];
  if (overBudget) yield ['warning', overBudget];
}

function wanted(quorums: readonly Quorum[]): string {
  return quorums.map(describeQuorum).join(' and ');
}

export function stillNeeded({ quorums = [] }: PendingCall): string {
  return quorums
    .filter(({ missing }) => missing !== 0)
    .map(({ by, quorum, missing = quorum }) => `${missing} more${by === undefined ? '' : ` from ${by}`}`)
    .join(' and ');
}

function editsOf(args: Approval['args'], proposed = args): string[] {
  const shown = (from: Approval['args'], name: string): string =>
    Object.hasOwn(from, name) ? safeJson(from[name]) : 'nothing';
  return Object.keys({ ...proposed, ...args })
    .filter((name) => shown(proposed, name) !== shown(args, name))
    .map((name) => `${safeLine(name)}, from ${shown(proposed, name)} to ${shown(args, name)}`);
}

const CALL_STATUSES: Readonly<Record<ApprovedCall['status'], string>> = {
  pending: 'has not been made yet',
  held: 'is held',
  sent: 'is under way',
  made: 'was made',
  refused: 'was refused',
  failed: 'failed',
  unknown: 'may or may not have taken effect',
  asked_again: 'needs another approval',
};

export function formatApprovedCall({ status, reason, approvalId }: ApprovedCall): string {
  const next = approvalId === undefined ? '' : `\nSee \`belay approvals ${safeLine(approvalId)}\`.`;
  return safeLine(`The call ${CALL_STATUSES[status]}${reason ? `: ${reason}` : '.'}`) + next;
}

export function howToDecide({ approvalId, kind, barred, quorums, laterMessages }: PendingCall): string {
  const id = safeLine(approvalId);
  if (barred !== undefined) return safeLine(barred);
  if (kind === 'uncertain')
    return `Find out what happened, then run \`belay settle ${id} happened|retry|abandon\`.`;
  const newest = laterMessages?.at(-1);
  const seen = newest ? ` --seen ${safeLine(newest.id)}` : '';
  const who = quorums ? `It needs ${wanted(quorums)}. Whoever asked for the run cannot vote. ` : '';
  return `${safeLine(who)}Decide with \`belay approve ${id}${seen}\` or \`belay reject ${id}\`.`;
}
