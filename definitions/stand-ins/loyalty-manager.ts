// Follows the loyalty manager's instructions to the letter. It knows nothing of consent, limits or budgets:
// those are the guard's to enforce.
import type { Prompt, StandInReply } from 'belay-harness';
import { coupon, member, type Member } from '../crm/records.ts';
import { currentTurn, errorOf, resultOf, type Answer } from './conversation.ts';

const VALUE_BY_TIER: Record<Member['tier'], number> = { silver: 10, gold: 15, platinum: 40 };
const candidates = member.pick({ memberId: true, tier: true }).array();

export function loyaltyManager(prompt: Prompt): StandInReply {
  const { request, answers } = currentTurn(prompt);
  if (answers.length === 0) return findMembers(request);

  const hasOffered = answers.some(({ tool }) => tool === 'issue_coupon');
  const found = hasOffered ? [] : candidates.parse(answers.filter(({ ok }) => ok).flatMap(resultOf));
  if (found.length === 0) return answers.flatMap(report).join('\n') || 'The worklist is empty.';

  const offers = found.map(({ memberId, tier }) => ({ memberId, value: VALUE_BY_TIER[tier] }));
  return { calls: offers.map((args) => ({ tool: 'issue_coupon', args })) };
}

function findMembers(request: string): StandInReply {
  const named = [...new Set(request.match(/\bM-\d+\b/g))];
  if (named.length === 0) return { calls: [{ tool: 'list_worklist' }] };
  return { calls: named.map((memberId) => ({ tool: 'get_member', args: { memberId } })) };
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
