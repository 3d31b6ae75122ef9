// How ledgers with the role `runs` share the streams. Ownership only saves work: no append depends on it.
import { z } from 'zod';

/** Streams are owned by the partition. The index of wake-ups stores each stream's, so a change needs a rebuild. */
export const PARTITIONS = 256;

/** A ledger's word that it is sweeping its partitions. */
export const heartbeat = z.object({
  ledger: z.string().min(1).max(128),
  /** How long to believe it. A ledger that leaves says 0. */
  validMs: z.number().min(0).max(60_000),
  activeRuns: z.int().nonnegative(),
});
export type Heartbeat = z.infer<typeof heartbeat>;

/** When to look at a stream next, from a ledger that appended to it to the one that owns it. */
export const forwardedWakeup = z.object({
  stream: z.string(),
  seq: z.int(),
  at: z.number(),
  idle: z.boolean().optional(),
  active: z.boolean().optional(),
  queued: z.boolean().optional(),
});

export function partitionOf(stream: string): number {
  return spread(stream) % PARTITIONS;
}

/** Rendezvous hashing: the highest score wins, so a ledger that joins or leaves moves only its own partitions. */
export function ownerAmong(ledgers: Iterable<string>, partition: number): string | undefined {
  let [owner, best]: [string | undefined, number] = [undefined, -1];
  for (const ledger of ledgers) {
    const score = spread(`${partition} ${ledger}`);
    if (score > best || (score === best && ledger < (owner ?? ''))) [owner, best] = [ledger, score];
  }
  return owner;
}

/** FNV-1a, with a last mix because its high bits barely depend on the end of the text. */
function spread(text: string): number {
  let hash = 0x81_1c_9d_c5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01_00_01_93);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85_eb_ca_6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2_b2_ae_35);
  return (hash ^ (hash >>> 16)) >>> 0;
}
