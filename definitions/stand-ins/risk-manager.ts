// Applies the one test in the risk manager's instructions to the activity in its context.
import type { Prompt, StandInReply } from 'belay-harness';
import { activity, member } from '../crm/records.ts';
import { currentTurn, errorOf, sourceOf } from './conversation.ts';

export function riskManager(prompt: Prompt): StandInReply {
  const { memberId, frozen } = member.parse(sourceOf(prompt, 'member'));
  if (frozen) return `${memberId}: the account is frozen already.`;

  const recent = activity.array().parse(sourceOf(prompt, 'activity'));
  const suspect = recent.filter(({ kind, newDevice }) => kind === 'points_transfer' && newDevice);
  if (suspect.length === 0) return `${memberId}: no action, since no points left from a new device.`;

  const points = suspect.reduce((sum, transfer) => sum + transfer.points, 0);
  const reason = `${points} points were transferred from a new device`;
  const [answer] = currentTurn(prompt).answers;
  if (answer === undefined) return { calls: [{ tool: 'freeze_account', args: { reason } }] };
  return answer.ok ? `${memberId}: frozen, since ${reason}.` : `${memberId}: not frozen. ${errorOf(answer)}`;
}
