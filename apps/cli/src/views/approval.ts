import type { Approval, ApprovedCall } from '@belay/contracts';
import { safeJson, safeLine } from '../terminal/safe-text.ts';
import { paint } from '../terminal/style.ts';
import { formatTime } from './format.ts';

export type PendingCall = Pick<
  Approval,
  'approvalId' | 'kind' | 'tool' | 'args' | 'proposedArgs' | 'reason' | 'expiresAt' | 'settlesAt' | 'runEnded'
>;

/** The arguments are never shortened: whoever decides must see all that they decide on. */
export function formatCall({
  approvalId,
  kind,
  tool,
  args,
  proposedArgs,
  reason,
  expiresAt,
  settlesAt,
  runEnded,
}: PendingCall): string {
  const title =
    kind === 'review' ? `Call of ${tool}, for approval` : `Call of ${tool}, whose effect is unknown`;
  return [
    paint('bold', safeLine(title)),
    `  reason     ${safeLine(reason)}`,
    `  arguments  ${safeJson(args, 2).replaceAll('\n', `\n${' '.repeat(13)}`)}`,
    ...editsOf(args, proposedArgs).map((edit) => `  edited     ${edit}`),
    `  id         ${safeLine(approvalId)}`,
    ...(expiresAt === null ? [] : [`  expires    ${safeLine(formatTime(expiresAt))}`]),
    ...(settlesAt === undefined ? [] : [`  may land   until ${safeLine(formatTime(settlesAt))}`]),
    ...(runEnded ? ['  run        has ended, so retry only records that the call had no effect'] : []),
  ].join('\n');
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

export function howToDecide({ approvalId, kind }: PendingCall): string {
  const id = safeLine(approvalId);
  return kind === 'review'
    ? `Decide with \`belay approve ${id}\` or \`belay reject ${id}\`.`
    : `Find out what happened, then run \`belay settle ${id} happened|retry|abandon\`.`;
}
