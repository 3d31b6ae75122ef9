import { isWithin, REDACTED, type Halt } from '@belay/contracts';
import { reaches, withinAny, type Caller } from '../auth/access.ts';

/** The halts that bind the caller: those on a definition that it reaches, and those on every definition. */
export function bindingHalts(caller: Caller, halts: readonly Halt[]): Halt[] {
  const inside = withinAny(caller, 'runs:read', 'runs:write', 'approvals:decide', 'introspection:read');
  return halts.flatMap((halt) => {
    const { haltId, definition, tool, at } = halt;
    if (definition === undefined ? inside?.length !== 0 : isWithin(inside, definition)) return [halt];
    // It may be an outsider, such as a partner's MCP client. It learns what stops it, but not who did that, or why.
    const isBound =
      tool === undefined
        ? definition === undefined || reaches(caller, definition)
        : caller.permits.some(
            ({ scopes, definitions }) =>
              scopes.includes(`tools:${tool}`) &&
              (definition === undefined || isWithin(definitions, definition)),
          );
    return isBound ? [{ haltId, definition, tool, at, by: REDACTED }] : [];
  });
}
