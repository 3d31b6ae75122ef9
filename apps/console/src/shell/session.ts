import type { CallerInfo, Scope } from '@belay/contracts';
import { createContext, use } from 'react';

export type { Scope };

export const CallerContext = createContext<CallerInfo>({ name: '', keyId: '', scopes: [] });

/** `everywhere` also asks that the scope is not confined to some definitions. */
export function useCan(): (scope: Scope, reach?: 'everywhere') => boolean {
  const { scopes, definition, confined } = use(CallerContext);
  return (scope, reach) =>
    (scopes.includes(scope) || scopes.includes('admin')) && !(reach && (definition ?? confined?.[scope]));
}
