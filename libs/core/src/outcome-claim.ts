// A business outcome's id belongs to the first report that uses it, whichever run a later one names.
import {
  outcomeClaim,
  refuse,
  sha256,
  type OutcomeClaim,
  type OutcomeClaimBody,
  type OutcomeReport,
  type Refusal,
} from '@belay/contracts';
import type { Decider } from './decider.ts';

export interface ClaimOutcome {
  readonly id: string;
  readonly runId: string;
  readonly reportHash: string;
}

export const outcomeClaimDecider: Decider<OutcomeClaim | undefined, ClaimOutcome, OutcomeClaim> = {
  schema: outcomeClaim,
  initialState: undefined,
  evolve: (claim, event) => claim ?? event,
  decide: decideOutcomeClaim,
  isDormant: () => true,
};

export function outcomeStream(id: string): string {
  return `outcome-${sha256(id).slice(0, 32)}`;
}

export function reportHashOf({ id, runId, ref, name, value, occurredAt }: OutcomeReport): string {
  return sha256(JSON.stringify([id, runId, ref, name, value, occurredAt]));
}

function decideOutcomeClaim(
  claim: OutcomeClaimBody | undefined,
  { id, runId, reportHash }: ClaimOutcome,
): OutcomeClaimBody[] | Refusal {
  if (claim === undefined) return [{ type: 'outcome_claimed', id, runId, reportHash }];
  if (claim.reportHash === reportHash) return [];
  return refuse(
    'conflict',
    `The id ${JSON.stringify(id)} was already used for a different business outcome, or for another run.`,
  );
}
