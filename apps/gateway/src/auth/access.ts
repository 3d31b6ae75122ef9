// What a key may do.
import { hasScope, RefusedError, type Actor } from '@belay/contracts';
import { Problem } from '../http/problem.ts';

/** Belay's own scopes. Any other is a tool's. */
export const SCOPES = [
  'runs:read',
  'runs:write',
  'approvals:decide',
  'outcomes:write',
  'introspection:read',
  'admin',
] as const;
export type Scope = (typeof SCOPES)[number];

/** A scope that the key must hold; or `key` for any valid key; or `public` for none. */
export type Access = Scope | 'key' | 'public';

export interface Caller {
  readonly actor: Actor & { readonly keyId: string };
  readonly scopes: readonly string[];
  /** The one definition that the key is tied to. */
  readonly within: string | undefined;
  /** Undefined for the admin key, which the ledger does not know. */
  readonly keyHash: string | undefined;
}

export function holds({ scopes }: Caller, scope: string): boolean {
  return hasScope(scopes, scope);
}

export function authorize(caller: Caller, { access, global }: { access: Access; global?: true }): void {
  if (access !== 'public' && access !== 'key' && !holds(caller, access)) {
    throw new Problem(403, `The key ${caller.actor.name} lacks the scope ${access}.`);
  }
  if (global) requireReach(caller, undefined);
}

/** An undefined `definition` stands for all of them. */
export function reaches({ within }: Caller, definition: string | undefined): boolean {
  return within === undefined || within === definition;
}

export function requireReach(caller: Caller, definition: string | undefined): void {
  if (reaches(caller, definition)) return;
  throw new Problem(
    403,
    `The key ${caller.actor.name} is tied to the definition ${caller.within}, and this reaches beyond it.`,
  );
}

/** The query narrowed to the caller's definition, or undefined if it asks for another and so matches nothing. */
export function narrowed<Query extends { definition?: string }>(
  caller: Caller,
  query: Query,
): Query | undefined {
  const definition = query.definition ?? caller.within;
  return reaches(caller, definition) ? { ...query, definition } : undefined;
}

/** For `catch`: the ledger answers an unknown definition with the names of the others, which a tied key may not see. */
export function hideOtherDefinitions({ within }: Caller, error: unknown): never {
  if (within !== undefined && error instanceof RefusedError && error.refusal.code === 'not_found') {
    throw new Problem(404, `The definition ${within} has no such published version.`);
  }
  throw error;
}
