// Takes the steps of a return in order, and stops at the first that fails.
import { z, type Prompt, type StandInReply } from 'belay-harness';
import { order } from '../crm/records.ts';
import { currentTurn, errorOf, resultOf, sourceOf } from './conversation.ts';

const parcel = z.object({ arrived: z.boolean() });

export function returns(prompt: Prompt): StandInReply {
  const { orderId, total } = order.parse(sourceOf(prompt, 'order'));
  const { answers } = currentTurn(prompt);
  const last = answers.at(-1);
  if (last === undefined) return { calls: [{ tool: 'refund', args: { amount: total } }] };
  if (process.env['STAND_IN_OUTAGE']) throw new Error('STAND_IN_OUTAGE is set, so it gives no answer.');
  if (!last.ok) return `The return of ${orderId} stopped at ${last.tool}. ${errorOf(last)}`;
  if (last.tool === 'refund') return { calls: [{ tool: 'print_label', args: {} }] };
  if (last.tool === 'print_label') return { calls: [{ tool: 'await_parcel', args: {} }] };
  return parcel.parse(resultOf(last)).arrived
    ? `The parcel of ${orderId} is back, and its $${total} are refunded.`
    : `The $${total} of ${orderId} are refunded, but its parcel has not come in three days.`;
}
