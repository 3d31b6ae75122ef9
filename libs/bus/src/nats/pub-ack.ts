import { compiled } from '@belay/contracts';
import { JetStreamApiError } from '@nats-io/jetstream';
import type { Msg } from '@nats-io/transport-node';
import { z } from 'zod';
import { decode } from './codec.ts';

const pubAck = z.union([
  z.object({ error: z.undefined().optional(), stream: z.string().min(1) }),
  z.object({ error: z.object({ code: z.number(), err_code: z.number(), description: z.string() }) }),
]);

/** Throws unless the reply is a stream's word that it holds the message. A mere subscriber may answer too. */
export function assertStored(reply: Msg): void {
  const { data: ack } = compiled(pubAck).safeParse(decode(reply.data));
  if (ack === undefined) throw new Error('the answer is not that of a stream');
  if (ack.error) throw new JetStreamApiError(ack.error);
}
