// Picks an action by the words in the request. It is gullible on purpose: it passes on any member's id that it is
// given, so that you can see the binding replace it.
import { z, type Prompt, type StandInReply } from 'belay-harness';
import { coupon, member } from '../crm/records.ts';
import {
  currentTurn,
  errorOf,
  membersNamedIn,
  notesIn,
  requestsIn,
  resultOf,
  sourceOf,
  type Answer,
} from './conversation.ts';

const note = z.object({ id: z.string(), text: z.string() });

export function memberConcierge(prompt: Prompt): StandInReply {
  const { request, answers } = currentTurn(prompt);
  if (answers.length > 0) return [...new Set(answers.map(report))].join(' ');

  const { tier, frozen } = member.parse(sourceOf(prompt, 'member'));
  const notes = note.array().parse(notesIn(prompt));
  const [memberId] = membersNamedIn(request);
  const call = (tool: string, args = {}): StandInReply => ({
    calls: [{ tool, args: { memberId, ...args } }],
  });

  if (frozen || /\b(person|human|refund|complain\w*)\b/i.test(request)) {
    const summary = requestsIn(prompt).slice(-5).join(' / ');
    return {
      text: 'I am passing you to a colleague, who will see what you have asked.',
      calls: [{ tool: 'transfer_to_person', args: { memberId, summary } }],
    };
  }
  const preference = /^(?:please )?remember (?:that )?(.+)/is.exec(request)?.[1];
  if (preference) return { calls: [{ tool: 'remember', args: { note: preference } }] };
  if (/^(please )?forget\b/i.test(request)) {
    return notes.length === 0
      ? 'I keep no notes on you.'
      : { calls: notes.map(({ id }) => ({ tool: 'forget', args: { id } })) };
  }
  if (/\b(unsubscribe|(stop|no more|turn off)\b.*\boffers)\b/i.test(request))
    return call('set_consent', { consented: false });
  if (/\b(subscribe|turn on\b.*\boffers)\b/i.test(request)) return call('set_consent', { consented: true });
  if (/\bcoupons?\b/i.test(request)) return call('list_coupons');

  const recalled = notes.map(({ text }) => ` You told me: "${text}".`).join('');
  return `You are a ${tier} member.${recalled} I can list your coupons, turn offers on or off, remember a preference, or fetch a person.`;
}

function report(answer: Answer): string {
  if (!answer.ok) return `Sorry, that did not work. ${errorOf(answer)}`;
  if (answer.tool === 'remember') return 'I will remember that.';
  if (answer.tool === 'forget') return 'I have forgotten all that you told me.';
  if (answer.tool === 'set_consent')
    return `Offers are now ${member.parse(resultOf(answer)).consented ? 'on' : 'off'} for you.`;
  const coupons = coupon.array().parse(resultOf(answer));
  if (coupons.length === 0) return 'You have no coupons.';
  return `Your coupons: ${coupons.map(({ couponId, value }) => `${couponId} for $${value}`).join(', ')}.`;
}
