import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { BusUnavailableError, type PublicClient } from '@belay/bus';
import {
  RECEIPT_HEADER,
  signalAnswer,
  SUBJECTS,
  type SignalReceipt,
  type SignalReport,
} from '@belay/contracts';
import { BelayError } from '../client/belay-error.ts';
import { exactText } from '../exact-text.ts';
import { decode } from './submission.ts';

const RESEND_MS = 2000;

/** Belay will not take this signal as it is. */
export class SignalRejectedError extends BelayError {
  override readonly name: string = 'SignalRejectedError';

  override get transient(): boolean {
    return false;
  }
}

/** Sends it again until a ledger answers, since the bus may lose it, or until `ending` fires. */
export async function sendUntilAnswered(
  client: PublicClient,
  report: SignalReport,
  ending: AbortSignal,
): Promise<SignalReceipt> {
  const token = randomUUID();
  const answered = new AbortController();
  let payload: Uint8Array | undefined;
  const stopListening = client.listen(SUBJECTS.receipt(token), (heard) => {
    payload = heard;
    answered.abort();
  });
  try {
    for (;;) {
      ending.throwIfAborted();
      await client
        .send(SUBJECTS.signals, exactText(report), { [RECEIPT_HEADER]: token })
        .catch((error: unknown) => {
          if (!(error instanceof BusUnavailableError)) throw error;
        });
      await sleep(RESEND_MS, undefined, { signal: AbortSignal.any([ending, answered.signal]) }).catch(
        () => {},
      );
      const answer = payload && signalAnswer.parse(decode(payload));
      if (answer && 'status' in answer) throw new SignalRejectedError(answer.reason);
      if (answer) return answer;
    }
  } finally {
    stopListening();
  }
}
