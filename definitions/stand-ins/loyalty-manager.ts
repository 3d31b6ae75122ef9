// Follows the loyalty manager's skill to the letter. It knows nothing of consent, limits or budgets:
// those are the guard's to enforce.
import type { Prompt, StandInReply } from 'belay-harness';
import { churnSignal, coupon, member, type Member } from '../crm/records.ts';
import { currentTurn, errorOf, membersNamedIn, resultOf, sourceOf, type Answer } from './conversation.ts';

const VALUE_BY_TIER: Record<Member['tier'], number> = { silver: 10, gold: 15, platinum: 40 };

export function loyaltyManager(prompt: Prompt): StandInReply {
  const { request, answers } = currentTurn(prompt);
  const named = membersNamedIn(request);
  if (named.length > 0 && answers.length === 0) {
    return { calls: named.map((memberId) => ({ tool: 'get_member', args: { memberId } })) };
  }

  const { chosen, passedOver } = named.length > 0 ? lookedUp(answers) : fromContext(prompt);
  if (chosen.length > 0 && !answers.some(({ tool }) => tool === 'issue_coupon')) {
    const offers = chosen.map(({ memberId, tier }) => ({ memberId, value: VALUE_BY_TIER[tier] }));
    return { calls: offers.map((args) => ({ tool: 'issue_coupon', args })) };
  }
  return [...answers.flatMap(report), ...passedOver].join('\n') || 'The worklist is empty.';
}

interface Choice {
  readonly chosen: Member[];
  /** One line for each member who gets no offer. */
  readonly passedOver: string[];
}

function lookedUp(answers: Answer[]): Choice {
  const found = answers.filter(({ tool, ok }) => tool === 'get_member' && ok);
  return { chosen: member.array().parse(found.map(resultOf)), passedOver: [] };
}

function fromContext(prompt: Prompt): Choice {
  const members = member.array().parse(sourceOf(prompt, 'member_rollup'));
  const signals = churnSignal.array().parse(sourceOf(prompt, 'churn_signal'));
  const staying = signals.filter(({ risk }) => risk === 'low');
  return {
    chosen: members.filter(({ memberId }) => !staying.some((signal) => signal.memberId === memberId)),
    passedOver: staying.map(
      ({ memberId, reason }) => `${memberId}: no offer, churn risk is low (${reason}).`,
    ),
  };
}

function report(answer: Answer): string[] {
  if (!answer.ok) {
    const subject = typeof answer.args.memberId === 'string' ? answer.args.memberId : answer.tool;
    return [`${subject}: ${errorOf(answer)}`];
  }
  if (answer.tool !== 'issue_coupon') return [];
  // From the result, since an approver may have changed the value.
  const { memberId, couponId, value } = coupon.parse(resultOf(answer));
  return [`${memberId}: issued coupon ${couponId} for $${value}.`];
}
