import { z } from 'zod';
import { envelope, eventBody, storedEvent } from './envelope.ts';

/** The last event of a stream when it was sealed. Its hash vouches for all before it. */
const sealedHead = z.tuple([z.string(), z.int().nonnegative(), z.string()]);
export type SealedHead = [stream: string, seq: number, hash: string];

/** Keys and signatures are Ed25519, in base64; a public key is its SPKI DER. */
export const sealEventBody = eventBody('seal_made', {
  storeId: z.string(),
  heads: z.array(sealedHead),
  /** How far through the store's feed the seals have got: a position, the hash there, and the events up to it. */
  reach: z.object({
    position: z.string().nullable(),
    hash: z.string().nullable(),
    events: z.int().nonnegative(),
  }),
  publicKey: z.string(),
  /** On the first seal of a new key: the old key's signature of the new one. */
  handover: z.string().optional(),
  /** Of the RFC 8785 form of this event without `signature` and `hash`. */
  signature: z.string(),
});
export type SealEventBody = z.infer<typeof sealEventBody>;
export const sealEvent = storedEvent(sealEventBody, envelope.extend({ stream: z.literal('seals') }));
export type SealEvent = z.infer<typeof sealEvent>;
