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
  readonly report: OutcomeReport;
  readonly runId: string;
}

export const outcomeClaimDecider: Decider<OutcomeClaim | undefined, ClaimOutcome, OutcomeClaim> = {
  schema: outcomeClaim,
  initialState: undefined,
  evolve: (claim, event) => claim ?? event,
  decide: (claim, { report, runId }) => decideOutcomeClaim(claim, report, runId),
  isDormant: () => true,
};

export function outcomeStream(id: string): string {
  return `outcome-${sha256(id).slice(0, 32)}`;
}

export function decideOutcomeClaim(
  claim: OutcomeClaimBody | undefined,
  report: OutcomeReport,
  runId: string,
): OutcomeClaimBody[] | Refusal {
  const { id, ref, name, value, occurredAt } = report;
  const reportHash = sha256(JSON.stringify([id, report.runId, ref, name, value, occurredAt]));
  if (claim === undefined) return [{ type: 'outcome_claimed', id, runId, reportHash }];
  if (claim.reportHash === reportHash) return [];
  return refuse(
    'conflict',
    `The id ${JSON.stringify(id)} was already used for a different business outcome, or for another run.`,
  );
}
