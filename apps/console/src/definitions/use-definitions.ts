import type { DefinitionInfo } from '@belay/contracts';
import type { UseQueryResult } from '@tanstack/react-query';
import { SLOW, useApi } from '../api.ts';
import { useCan } from '../shell/session.ts';
import type { Option } from '../ui/forms.tsx';

export function useDefinitions(everyMs = SLOW): UseQueryResult<{ definitions: DefinitionInfo[] }> {
  return useApi(useCan()('introspection:read') && '/definitions', everyMs);
}

/** Empty for a key that may not list them. */
export function useDefinitionOptions(): Option[] {
  return useDefinitions().data?.definitions.map(({ name }) => [name, name]) ?? [];
}
