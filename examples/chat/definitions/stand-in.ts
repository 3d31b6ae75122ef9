// Answers in a model's place, so that the shop runs with no key. It goes by keywords, and sees only the prompt.
import { setTimeout as sleep } from 'node:timers/promises';
import { z, type Message, type Prompt, type StandInReply, type ToolMessage } from 'belay-harness';

const WORD_MS = 30;
const order = z.object({ id: z.string(), item: z.string(), total: z.number(), status: z.string() });

type Order = z.infer<typeof order>;
type Reply = Exclude<StandInReply, string>;

/** Word by word, as a model would. */
export default async function* standIn(prompt: Prompt): AsyncGenerator<StandInReply> {
  const { text = '', calls } = replyTo(prompt);
  for (const word of text.split(/(?<= )/)) {
    await sleep(WORD_MS);
    yield word;
  }
  yield { calls };
}

function replyTo({ messages }: Prompt): Reply {
  const last = messages.at(-1);
  if (last?.role !== 'user') return { text: last?.role === 'tool' ? report(last) : '' };
  const orders = order.array().parse(JSON.parse(latestData(messages, 'orders') ?? '[]'));
  if (last.text.startsWith('[The pending call')) return { text: reportReview(last.text) };

  const request = last.text.replace(/\n\nInput: .*$/, '').toLowerCase();
  const named = orders.find(({ id, item }) => request.includes(id) || request.includes(nounOf(item)));
  if (/\b(no,? wait|never ?mind|withdraw|do not|don't)\b/.test(request)) return withdraw(messages);
  if (/\bcancel/.test(request)) return cancel(named);
  if (/\b(refund|money back)\b/.test(request)) return refund(named, /\$(\d+(\.\d\d)?)/.exec(request)?.[1]);
  if (last.attachments?.length)
    return { text: 'Thank you for the photo. If something arrived damaged, ask me for a refund.' };
  if (named) return { text: describe(named) };
  if (/\borders?\b/.test(request)) return { text: orders.map(describe).join('\n') };
  return { text: 'I can tell you about your orders, cancel one that has not been shipped, or refund one.' };
}

function cancel(named: Order | undefined): Reply {
  if (named === undefined) return { text: 'Which order? Say, for example, "Cancel the kettle".' };
  if (named.status !== 'packing') return { text: `${describe(named)} I cannot cancel it.` };
  return {
    text: `The ${nounOf(named.item)} has not left us yet, so I can cancel it.`,
    calls: [{ tool: 'cancel_order', args: { orderId: named.id } }],
  };
}

function refund(named: Order | undefined, amount: string | undefined): Reply {
  if (named === undefined) return { text: 'Which order? Say, for example, "Refund the lamp".' };
  if (named.status !== 'delivered') return { text: `${describe(named)} I cannot refund it.` };
  return {
    text: `I am sorry about the ${nounOf(named.item)}. I can refund it.`,
    calls: [{ tool: 'refund', args: { orderId: named.id, amount: Number(amount ?? named.total) } }],
  };
}

function withdraw(messages: readonly Message[]): Reply {
  const callId = latestData(messages, 'pending')?.split(': ')[0];
  return callId ? { calls: [{ tool: 'withdraw', args: { callId } }] } : { text: 'All right.' };
}

function report({ tool, ok, text }: ToolMessage): string {
  if (text.startsWith('Pending.'))
    return 'A colleague has to approve this refund. I will tell you here when they have, and we can talk meanwhile.';
  if (tool === 'withdraw') return ok ? 'I have taken the request back.' : 'It is too late to take that back.';
  if (!ok) return 'That was not done, so the order stays as it is.';
  return tool === 'refund'
    ? 'Your refund is on its way.'
    : 'Your order is cancelled, and you will not be charged.';
}

function reportReview(result: string): string {
  const amount = /"refunded":([\d.]+)/.exec(result)?.[1];
  return amount
    ? `Good news: your refund of $${amount} was approved, and is on its way.`
    : 'I am sorry, your refund did not go through.';
}

function describe({ id, item, status }: Order): string {
  return `Order ${id}, the ${item.toLowerCase()}, is ${status === 'packing' ? 'being packed' : status}.`;
}

function nounOf(item: string): string {
  return item.slice(item.lastIndexOf(' ') + 1);
}

/** Belay gives a model context and pending calls in <data> elements. */
function latestData(messages: readonly Message[], name: string): string | undefined {
  const element = new RegExp(`<data kind="\\w+" name="${name}">\n(.*?)\n</data>`, 's');
  return messages.flatMap(({ text }) => element.exec(text)?.[1] ?? []).at(-1);
}
