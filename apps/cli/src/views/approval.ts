import type { Approval } from '@belay/contracts';
import { safeJson, safeLine } from '../terminal/safe-text.ts';
import { paint } from '../terminal/style.ts';
import { formatTime } from './format.ts';

export type PendingCall = Pick<
  Approval,
  'approvalId' | 'kind' | 'tool' | 'args' | 'reason' | 'expiresAt' | 'settlesAt' | 'runEnded'
>;

/** The arguments are never shortened: whoever decides must see all that they decide on. */
export function formatCall({
  approvalId,
  kind,
  tool,
  args,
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
    `  id         ${safeLine(approvalId)}`,
    ...(expiresAt === null ? [] : [`  expires    ${safeLine(formatTime(expiresAt))}`]),
    ...(settlesAt === undefined ? [] : [`  may land   until ${safeLine(formatTime(settlesAt))}`]),
    ...(runEnded ? ['  run        has ended, so retry only records that the call had no effect'] : []),
  ].join('\n');
}

export function howToDecide({ approvalId, kind }: PendingCall): string {
  const id = safeLine(approvalId);
  return kind === 'review'
    ? `Decide with \`belay approve ${id}\` or \`belay reject ${id}\`.`
    : `Find out what happened, then run \`belay settle ${id} happened|retry|abandon\`.`;
}
