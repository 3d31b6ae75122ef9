import { JetStreamApiError } from '@nats-io/jetstream';
import { headers, type MsgHdrs } from '@nats-io/transport-node';
import { z } from 'zod';
import { compiled } from '@belay/contracts';
import { parse } from './codec.ts';
import type { Link } from './link.ts';

const TIMEOUT_MS = 5000;

/** A refusal names its stream too, and may lack an `err_code`. */
const acknowledgement = z.union([
  z.object({ error: z.object({ code: z.int(), err_code: z.int().default(0), description: z.string() }) }),
  z.object({ stream: z.string().min(1), error: z.never().optional() }),
]);

/** Resolves once a stream holds the message. One with an `id` that the stream has just seen is not stored again. */
export async function storeMessage(
  link: Pick<Link, 'request'>,
  subject: string,
  payload: Uint8Array | string,
  id?: string,
): Promise<void> {
  const options = { timeout: TIMEOUT_MS, headers: id === undefined ? undefined : identified(id) };
  const answer = compiled(acknowledgement).parse(parse((await link.request(subject, payload, options)).data));
  if (answer.error) throw new JetStreamApiError(answer.error);
}

export function identified(id: string): MsgHdrs {
  const made = headers();
  made.set('Nats-Msg-Id', id);
  return made;
}
