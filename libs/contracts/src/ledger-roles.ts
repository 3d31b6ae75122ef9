import type { RequestName } from './ledger-api.ts';

export const LEDGER_ROLES = ['runs', 'projector', 'relay'] as const;
export type LedgerRole = (typeof LEDGER_ROLES)[number];

/** Every request that is not listed is for `runs`. */
const ROLE_OF_REQUEST: Readonly<Partial<Record<RequestName, LedgerRole>>> = {
  list_runs: 'projector',
  list_approvals: 'projector',
  list_budgets: 'projector',
  read_usage: 'projector',
  list_rollouts: 'projector',
  list_projections: 'projector',
  list_entries: 'projector',
  read_entry: 'projector',
  start_rebuild: 'projector',
  read_rebuild: 'projector',
  find_approval: 'projector',
  find_runs_with_ref: 'projector',
  find_memory_keys: 'projector',
  find_seals: 'projector',
  find_links: 'projector',
  find_ended_runs: 'projector',
  scrub_projections: 'projector',
  replay_run: 'projector',
  read_prompt: 'projector',
  read_outbox: 'relay',
  seal_run: 'relay',
};

export function roleOfRequest(name: RequestName): LedgerRole {
  return ROLE_OF_REQUEST[name] ?? 'runs';
}
