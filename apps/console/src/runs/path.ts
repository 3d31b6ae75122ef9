import type { RunQuery } from '@belay/contracts';
import { withQuery } from '../api.ts';

export type RunFilter = Pick<
  RunQuery,
  'definition' | 'version' | 'outcome' | 'counted' | 'since' | 'until'
> & {
  readonly status?: string;
};

/** The list of the runs that all of `filters` choose. Where two name one field, the later decides. */
export function runsPath(...filters: (RunFilter | undefined)[]): string {
  return withQuery('/runs', Object.fromEntries(filters.flatMap((filter) => Object.entries(filter ?? {}))));
}
