import { randomBytes } from 'node:crypto';
import { keyInfo, sha256, type KeyInfo } from '@belay/contracts';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';

export const newKey = keyInfo.extend({ key: z.string() });

/** The secret goes only into this reply. `store` is given its hash. */
export async function issueKey(
  reply: FastifyReply,
  store: (keyHash: string) => Promise<KeyInfo>,
): Promise<z.infer<typeof newKey>> {
  const key = `bly_${randomBytes(32).toString('base64url')}`;
  const info = await store(sha256(key));
  void reply.header('cache-control', 'no-store');
  return { ...info, key };
}
