import { RUN_ID } from '@belay/contracts';
import { Problem } from '../http/problem.ts';

/** A run's id becomes part of a bus subject, where other characters have meanings. */
export function checked(runId: string): string {
  if (!RUN_ID.test(runId)) throw new Problem(404, `There is no run ${runId}.`);
  return runId;
}
