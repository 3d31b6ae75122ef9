import { z } from 'zod';
import { definitionName } from './definition.ts';
import { identifier, summary } from './run.ts';

/** Who did something: a key's name, or a part of Belay that needs none. */
export const actor = z.object({ name: z.string(), keyId: z.string().optional() });
export type Actor = z.infer<typeof actor>;

/** The key that the server is started with. No stream holds it. */
export const ADMIN_ACTOR = { name: 'admin', keyId: 'admin' } as const;

/** What the log calls the parts of Belay. A key of such a name could pass for one of them. */
export const RESERVED_NAMES = ['admin', 'nats', 'trigger', 'ledger', 'definitions folder', 'sign-in link'];

export function hasScope(scopes: readonly string[], scope: string): boolean {
  return scopes.includes(scope) || scopes.includes('admin');
}

export const keyGrant = z.strictObject({
  name: identifier,
  scopes: z
    .array(z.string().regex(/^[\x21-\x7e]{1,200}$/, 'expected a scope such as runs:read'))
    .min(1)
    .max(1000),
  definition: definitionName.optional(),
});
export type KeyGrant = z.infer<typeof keyGrant>;

/** With `force`, it may hold a name that looks like a misspelling of a published one. */
export const keyRequest = keyGrant.extend({ force: z.boolean().optional() });
export type KeyRequest = z.infer<typeof keyRequest>;

export const keyInfo = z.object({
  ...keyGrant.shape,
  keyId: z.string(),
  createdAt: z.string(),
  createdBy: z.string(),
  revokedAt: z.string().nullable(),
  revokedBy: z.string().nullable(),
  rotatedAt: z.string().optional(),
  rotatedBy: z.string().optional(),
});
export type KeyInfo = z.infer<typeof keyInfo>;

export const keyDetails = keyInfo.extend({
  openRuns: z
    .object({ count: z.int(), runs: z.array(summary) })
    .describe('The unfinished runs that revoking the key cancels: how many, and the first few.'),
});
export type KeyDetails = z.infer<typeof keyDetails>;

/** With neither field, everything. With both, that tool in that definition. */
const haltTarget = z.strictObject({
  definition: definitionName.optional(),
  tool: z.string().min(1).max(256).optional(),
});
export type HaltTarget = z.infer<typeof haltTarget>;

export const haltSpec = haltTarget.extend({ reason: z.string().max(1000).optional() });
export type HaltSpec = z.infer<typeof haltSpec>;

/** With `force`, it may name a tool or a definition that is not published. */
export const haltRequest = haltSpec.extend({ force: z.boolean().optional() });
export type HaltRequest = z.infer<typeof haltRequest>;

export const halt = z.object({
  ...haltSpec.shape,
  haltId: z.string(),
  /** On a halt that a ledger placed after a restore: the hash of the seal that it missed. */
  lostSeal: z.string().optional(),
  by: z.string(),
  at: z.string(),
});
export type Halt = z.infer<typeof halt>;
