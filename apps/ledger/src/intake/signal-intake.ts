import type { Incoming, PublicBus, Subscription } from '@belay/bus';
import {
  describeIssues,
  isFinalRefusal,
  RECEIPT_HEADER,
  receiptToken,
  signalReport,
  SUBJECTS,
  type Rejection,
  type RequestOf,
  type SignalReceipt,
} from '@belay/contracts';
import { idIn, readMessage, rejectionOf } from './read-message.ts';

type Send = (request: RequestOf<'send_signal'>) => Promise<SignalReceipt>;

const INLET = { name: 'signals', subject: SUBJECTS.signals, concurrency: 64 };
const ACTOR = { name: 'nats' };

/** Takes each signal on the bus. One leaves the bus only once it is stored or rejected. */
export function takeSignals(bus: PublicBus, send: Send): Subscription {
  /** Gives the receipt, or why it is rejected. */
  async function take(body: unknown): Promise<SignalReceipt | string> {
    const { data: report, error: flaw } = signalReport.safeParse(body);
    if (report === undefined) return `The signal is not valid: ${describeIssues(flaw)}.`;
    try {
      return await send({ report, actor: ACTOR });
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      return error.message;
    }
  }

  return bus.consume(INLET, async (incoming: Incoming): Promise<void> => {
    const message = readMessage(incoming.payload);
    const taken = 'mistake' in message ? message.mistake : await take(message.body);
    const answer: SignalReceipt | Rejection =
      typeof taken === 'string' ? { ...rejectionOf(taken), signalId: idIn(message) } : taken;
    const json = JSON.stringify(answer);
    if (typeof taken === 'string')
      await bus.publish({ subject: SUBJECTS.rejection('_'), json, id: `answer-${incoming.id}` });
    const token = receiptToken.safeParse(incoming.header(RECEIPT_HEADER)).data;
    if (token !== undefined) bus.notify(SUBJECTS.receipt(token), json);
  });
}
