import { z } from 'zod';
import { account, role, roleName, scopeName } from './access.ts';
import { definitionName } from './definition.ts';
import { identifier, summary } from './run.ts';

/** Who did something: a key, a person who has signed in, or a part of Belay, which has only a name. */
export const actor = z.object({
  name: z.string(),
  keyId: z.string().optional(),
  person: account.optional(),
  /** The person who was given the key's secret, by making or rotating it. */
  issuedTo: account.optional(),
  /** As they were published when the request came. */
  roles: z.array(role).optional(),
});
export type Actor = z.infer<typeof actor>;

/** The key that the server is started with. No stream holds it. */
export const ADMIN_ACTOR = { name: 'admin', keyId: 'admin' } as const;

/** What the log calls the parts of Belay. A key of such a name could pass for one of them. */
export const RESERVED_NAMES = ['admin', 'nats', 'trigger', 'ledger', 'definitions folder', 'sign-in link'];

export const keyGrant = z.strictObject({
  name: identifier,
  scopes: z.array(scopeName).max(1000),
  /** By name, so that the key has whatever scopes they give at the time. */
  roles: z.array(roleName).min(1).max(100).optional(),
  definition: definitionName.optional(),
});
export type KeyGrant = z.infer<typeof keyGrant>;

/** With `force`, it may hold a role that is not published, or what looks like a misspelling of a published name. */
export const keyRequest = keyGrant
  .extend({ scopes: keyGrant.shape.scopes.default([]), force: z.boolean().optional() })
  .refine(({ scopes, roles }) => scopes.length > 0 || roles !== undefined, {
    path: ['scopes'],
    error: 'expected at least one scope, or else `roles`',
  });
export type KeyRequest = z.input<typeof keyRequest>;

/** A key as the control stream has it. */
export const keyRecord = z.object({
  ...keyGrant.shape,
  keyId: z.string(),
  createdAt: z.string(),
  createdBy: z.string(),
  revokedAt: z.string().nullable(),
  revokedBy: z.string().nullable(),
  rotatedAt: z.string().optional(),
  rotatedBy: z.string().optional(),
  issuedTo: account.optional().describe('The signed-in person who made it or last rotated it.'),
});
export type KeyRecord = z.infer<typeof keyRecord>;

export const keyInfo = keyRecord.extend({
  lastUsedAt: z.string().optional().describe('It may be up to an hour behind.'),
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

/** The caller, as `GET /api/me` describes it. */
export const callerInfo = z.object({
  name: z.string(),
  keyId: z.string().describe('For a person, an id that is made from their issuer and subject.'),
  person: account.optional(),
  scopes: z.array(z.string()).describe('Every scope that it holds, on any definition.'),
  definition: z.string().optional().describe('The only definition that it reaches.'),
  roles: z.array(role).optional(),
  confined: z
    .record(z.string(), z.array(z.string()).readonly())
    .optional()
    .describe("For each of Belay's scopes that its roles give on only some definitions, those definitions."),
});
export type CallerInfo = z.infer<typeof callerInfo>;
