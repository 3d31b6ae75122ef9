import { randomBytes } from 'node:crypto';
import { keyInfo, sha256, type Actor, type KeyGrant } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';

export const newKey = keyInfo.extend({ key: z.string() });

/** The secret goes only into this reply. The ledger is given its hash. */
export async function issueKey(
  ledger: LedgerClient,
  grant: KeyGrant,
  actor: Actor,
  reply: FastifyReply,
): Promise<z.infer<typeof newKey>> {
  const key = `bly_${randomBytes(32).toString('base64url')}`;
  const info = await ledger.ask('create_key', { grant, keyHash: sha256(key), actor });
  void reply.header('cache-control', 'no-store');
  return { ...info, key };
}
