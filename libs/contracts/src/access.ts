// People, and the roles that they and keys hold. The parts of a ledger are in ledger-roles.ts.
import { z } from 'zod';

/** Belay's own scopes. Any other is a tool's. */
export const SCOPES = [
  'runs:read',
  'runs:write',
  'approvals:decide',
  'outcomes:write',
  'signals:write',
  'introspection:read',
  'admin',
] as const;
export type Scope = (typeof SCOPES)[number];

export const scopeName = z.string().regex(/^[\x21-\x7e]{1,200}$/, 'expected a scope such as runs:read');

export function hasScope(scopes: readonly string[], scope: string): boolean {
  return scopes.includes(scope) || scopes.includes('admin');
}

/** Loose, since it must match a group's name at the issuer, such as `/eu/Finance Team`. */
export const roleName = z
  .string()
  .max(200)
  .regex(/^\S(.*\S)?$/, 'expected the name of a role, such as finance');

export const role = z.object({
  name: roleName,
  scopes: z.array(scopeName),
  /** Absent, all of them. */
  definitions: z.array(z.string()).min(1).optional(),
});
export type Role = z.infer<typeof role>;

/** Someone who has signed in, as their OpenID Connect issuer names them. */
export const account = z.object({ issuer: z.string(), subject: z.string() });
export type Account = z.infer<typeof account>;

/** The definitions that a request may reach. Undefined stands for all of them. */
export const withinDefinitions = z.union([z.string(), z.array(z.string()).readonly()]).optional();
export type Within = z.infer<typeof withinDefinitions>;

/** An undefined `definition` stands for all of them. */
export function isWithin(within: Within, definition: string | undefined): boolean {
  if (within === undefined) return true;
  return typeof within === 'string' ? within === definition : within.some((name) => name === definition);
}

/** The names of those of the actor's roles that apply to a definition. A scope, even `admin`, is no role. */
export function rolesOn({ roles = [] }: { readonly roles?: readonly Role[] }, definition: string): string[] {
  return roles.filter(({ definitions }) => isWithin(definitions, definition)).map(({ name }) => name);
}

/** The fields by which an event says who acted, besides their name. */
export const attribution = z.object({
  keyId: z.string().optional(),
  person: account.optional(),
  onBehalfOf: z.string().optional(),
  /** Nobody has checked `onBehalfOf`. */
  onBehalfOfClaimed: z.literal(true).optional(),
});
export type Attribution = z.infer<typeof attribution>;
