import type { Views } from '@belay/projections';
import type { LedgerClient } from '@belay/service';

/** What the other roles need from the lists. Only requests, erasures and retention do, and no run's timer. */
export type Lookups = Pick<
  Views,
  'approval' | 'runsWithRef' | 'memoryKeys' | 'sealsOf' | 'linked' | 'endedRuns' | 'scrub'
>;

/** Whoever made the request sends it again, and learns which role is missing. */
const ONCE = { patienceMs: 0 };

/** For a ledger without the role `projector`. */
export function lookupsThrough(ledger: LedgerClient): Lookups {
  return {
    approval: async (approvalId, viewer) =>
      (await ledger.ask('find_approval', { approvalId, viewer }, ONCE)) ?? undefined,
    runsWithRef: (ref) => ledger.ask('find_runs_with_ref', { ref }, ONCE),
    memoryKeys: (definition, after, limit) =>
      ledger.ask('find_memory_keys', { definition, after, limit }, ONCE),
    sealsOf: (stream) => ledger.ask('find_seals', { stream }, ONCE),
    linked: (keys) => ledger.ask('find_links', { keys }, ONCE),
    endedRuns: (query) => ledger.ask('find_ended_runs', query, ONCE),
    scrub: (stream) => ledger.ask('scrub_projections', { stream }, ONCE),
  };
}
