// What a caller may do, whatever its credential.
import { hasScope, isWithin, RefusedError, type Actor, type Role, type Scope } from '@belay/contracts';
import type { AskOptions } from '@belay/service';
import { Problem } from '../http/problem.ts';

/** A scope that the caller must hold; or `key` for any valid credential; or `public` for none. */
export type Access = Scope | 'key' | 'public';

/** Some scopes, on some definitions or on all: a role, or a key's own scopes. */
export type Permit = Omit<Role, 'name'>;

/** Whoever a credential stands for. */
export interface Principal {
  readonly actor: Actor;
  readonly permits: readonly Permit[];
  /** Set for a key that the ledger knows. */
  readonly keyHash?: string;
  /** The same credential as it stands now. Throws if it no longer opens anything. */
  refresh(options: AskOptions): Promise<Principal>;
}

/** A principal that has been let into a route. */
export interface Caller extends Principal {
  readonly access: Access;
  /** The definitions on which it has that access. Undefined for all of them. */
  readonly within: readonly string[] | undefined;
}

export function holds({ permits }: Principal, scope: string, definition: string): boolean {
  return permits.some((it) => hasScope(it.scopes, scope) && isWithin(it.definitions, definition));
}

export function authorize(
  principal: Principal,
  { access: wanted, orAccess, global }: { access: Access; orAccess?: Scope; global?: true },
): Caller {
  const has = (scope: string): boolean => principal.permits.some(({ scopes }) => hasScope(scopes, scope));
  const access = orAccess && !has(wanted) && has(orAccess) ? orAccess : wanted;
  const needsScope = access !== 'public' && access !== 'key';
  const permits = principal.permits.filter(({ scopes }) => !needsScope || hasScope(scopes, access));
  if (needsScope && permits.length === 0)
    throw new Problem(403, `${subjectOf(principal)} lacks the scope ${access}.`);
  const caller = { ...principal, access, within: reachOf(permits) };
  if (global) requireReach(caller, undefined);
  return caller;
}

function reachOf(permits: readonly Permit[]): Caller['within'] {
  return permits.some(({ definitions }) => definitions === undefined)
    ? undefined
    : [...new Set(permits.flatMap(({ definitions = [] }) => definitions))];
}

/** The definitions on which the principal holds at least one of these scopes. */
export function withinAny({ permits }: Principal, ...wanted: Scope[]): Caller['within'] {
  return reachOf(permits.filter(({ scopes }) => wanted.some((scope) => hasScope(scopes, scope))));
}

/** For a route that needs a second scope: the definitions on which the caller holds both. */
export function withinAlso(caller: Caller, access: Scope): Caller['within'] {
  const other = authorize(caller, { access }).within;
  return caller.within?.filter((name) => isWithin(other, name)) ?? other;
}

/** An undefined `definition` stands for all of them. */
export function reaches({ within }: Caller, definition: string | undefined): boolean {
  return isWithin(within, definition);
}

export function requireReach(caller: Caller, definition: string | undefined): void {
  if (reaches(caller, definition)) return;
  const names = caller.within?.join(', ');
  const limit = caller.actor.roles
    ? `has the scope ${caller.access} only on ${names}`
    : `is tied to the definition ${names}`;
  throw new Problem(403, `${subjectOf(caller)} ${limit}, and this reaches beyond it.`);
}

/** For `catch`: the ledger answers an unknown definition with the names of the others, which a confined caller may not see. */
export function hideOtherDefinitions({ within }: Caller, name: string, error: unknown): never {
  if (within !== undefined && error instanceof RefusedError && error.refusal.code === 'not_found') {
    throw new Problem(404, `The definition ${name} has no such published version.`);
  }
  throw error;
}

/** The caller, to begin a sentence with. */
export function subjectOf({ actor: { name, person } }: Principal): string {
  return person ? name : `The key ${name}`;
}
