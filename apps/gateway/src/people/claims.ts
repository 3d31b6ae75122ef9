// What Belay takes from an issuer's claims about a person.
import { isJsonObject, LIMITS, RESERVED_NAMES, shorten } from '@belay/contracts';
import { comparableName } from '@belay/core';
import type { Claims } from './issuer.ts';

/** `name` is not among them: two people often share one, and people of one name count as one in a quorum. */
const NAME_CLAIMS = ['email', 'preferred_username', 'upn'];

/** What the log calls the person. It never passes for a part of Belay. */
export function nameIn(claims: Claims): string {
  const given = NAME_CLAIMS.map((claim) => claims[claim]).find(
    (it) => typeof it === 'string' && it.trim() !== '',
  );
  const name = shorten(typeof given === 'string' ? given : claims.sub, LIMITS.idLength).toWellFormed();
  return RESERVED_NAMES.includes(comparableName(name)) ? `${name} at ${new URL(claims.iss).host}` : name;
}

/** `claim` is a claim's whole name, which may be a URL, or else a path such as `realm_access.roles`. */
export function rolesIn(claims: Claims, claim: string): string[] {
  const nested = (): unknown =>
    claim
      .split('.')
      .reduce<unknown>((value, step) => (isJsonObject(value) ? value[step] : undefined), claims);
  return [claims[claim] ?? nested()].flat().filter((name) => typeof name === 'string');
}

export function namesPersonAndRoles(claims: Claims, rolesClaim: string): boolean {
  return nameIn(claims) !== claims.sub && rolesIn(claims, rolesClaim).length > 0;
}
