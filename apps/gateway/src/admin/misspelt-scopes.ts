// A tool's scope can be any word, and a key may be made before its tool or its definition. So an unknown name is refused
// only if it looks like a mistake for a known one.
import { nearest, SCOPES, suggest, type KeyGrant, type ToolSpec } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { Problem } from '../http/problem.ts';

type Tool = Pick<ToolSpec, 'name' | 'scope'>;

const TOOL_PREFIX = 'tools:';
const areaOf = (scope: string): string => scope.replace(/:.*/, '');

export async function refuseMisspeltGrant(
  ledger: LedgerClient,
  { scopes, roles, definition }: KeyGrant,
): Promise<void> {
  if (roles) await refuseUnknownRoles(ledger, roles);
  const toolScopes = scopes.filter((scope) => !SCOPES.some((own) => own === scope));
  if (definition === undefined && toolScopes.length === 0) return;
  const names = (await ledger.ask('list_definitions', {})).map(({ name }) => name);
  if (definition !== undefined && !names.includes(definition)) {
    const meant = nearest(definition, names);
    if (meant)
      throw new Problem(400, `No definition named "${definition}" is published. Did you mean "${meant}"?`);
  }
  const tools: Tool[] = [];
  for (const name of toolScopes.length > 0 ? names : [])
    tools.push(...(await ledger.ask('read_definition', { name })).definition.tools);
  refuseMisspeltScopes(toolScopes, tools);
}

async function refuseUnknownRoles(ledger: LedgerClient, roles: readonly string[]): Promise<void> {
  const names = (await ledger.ask('list_roles', {})).map(({ name }) => name);
  const unknown = roles.find((name) => !names.includes(name));
  if (unknown === undefined) return;
  const hint = suggest(unknown, names) ?? 'Add it to `roles` in belay.yaml, and run `belay publish`.';
  throw new Problem(400, `No role named ${JSON.stringify(unknown)} is published. ${hint}`);
}

export function refuseMisspeltScopes(scopes: readonly string[], tools: readonly Tool[]): void {
  const known = new Set<string>([...SCOPES, ...tools.map(({ scope }) => scope)]);
  for (const written of scopes.filter((scope) => !known.has(scope))) {
    const meant = meantBy(written, tools).join(' or ');
    if (meant === '') continue;
    throw new Problem(
      400,
      `Neither Belay nor a published tool has the scope ${written}. Did you mean ${meant}?`,
    );
  }
}

/** The scopes that `written` looks like a mistake for. */
function meantBy(written: string, tools: readonly Tool[]): string[] {
  if (written.startsWith(TOOL_PREFIX)) {
    // By name, since the tool may have a scope of its own in place of the default.
    const scopeOf = new Map(tools.map(({ name, scope }) => [name, scope]));
    const scope = scopeOf.get(nearest(written.slice(TOOL_PREFIX.length), scopeOf.keys()) ?? '');
    return scope === undefined ? [] : [scope];
  }
  const near = nearest(written, SCOPES) ?? nearest(written, new Set(tools.map(({ scope }) => scope)));
  return near ? [near] : SCOPES.filter((scope) => areaOf(scope) === areaOf(written));
}
