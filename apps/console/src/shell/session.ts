import type { KeyInfo } from '@belay/contracts';
import { createContext, use } from 'react';

export type Caller = Pick<KeyInfo, 'keyId' | 'name' | 'scopes' | 'definition'>;
export type Scope = 'runs:read' | 'runs:write' | 'approvals:decide' | 'introspection:read' | 'admin';

export const CallerContext = createContext<Caller>({ keyId: '', name: '', scopes: [] });

/** `everywhere` also asks that the key is not tied to one definition. */
export function useCan(): (scope: Scope, reach?: 'everywhere') => boolean {
  const { scopes, definition } = use(CallerContext);
  return (scope, reach) => (scopes.includes(scope) || scopes.includes('admin')) && !(reach && definition);
}
