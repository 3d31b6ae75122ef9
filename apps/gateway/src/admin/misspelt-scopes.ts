// A tool's scope can be any word, and a key may be made before its tool. So an unknown scope is not an error in itself.
import { nearest } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { SCOPES } from '../auth/access.ts';
import { Problem } from '../http/problem.ts';

const areaOf = (scope: string): string => scope.replace(/:.*/, '');

/** Those of Belay's own scopes that `written` looks like a mistake for. */
function meantBy(written: string): string[] {
  if (SCOPES.some((scope) => scope === written)) return [];
  const near = nearest(written, SCOPES);
  return near ? [near] : SCOPES.filter((scope) => areaOf(scope) === areaOf(written));
}

/** Refuses a scope that resembles one of Belay's own, unless a tool really has it. */
export async function refuseMisspeltScopes(
  scopes: readonly string[],
  readToolScopes: () => Promise<ReadonlySet<string>>,
): Promise<void> {
  const suspects = scopes.filter((scope) => meantBy(scope).length > 0);
  if (suspects.length === 0) return;
  const toolScopes = await readToolScopes();
  const wrong = suspects.find((scope) => !toolScopes.has(scope));
  if (wrong === undefined) return;
  throw new Problem(
    400,
    `Neither Belay nor a published tool has the scope ${wrong}. Did you mean ${meantBy(wrong).join(' or ')}?`,
  );
}

export async function publishedToolScopes(ledger: LedgerClient): Promise<Set<string>> {
  const scopes = new Set<string>();
  for (const { name } of await ledger.ask('list_definitions', {})) {
    const { definition } = await ledger.ask('read_definition', { name });
    for (const { scope } of definition.tools) scopes.add(scope);
  }
  return scopes;
}
