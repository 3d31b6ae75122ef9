import type { Approval, ApprovalDecision } from '@belay/contracts';
import { useState } from 'react';
import { ApiError, ask, queries } from '../api.ts';
import { verdictOf } from './standing.ts';

export type Act = (decision: ApprovalDecision) => Promise<unknown>;

export interface Decisions {
  /** The approvals that were decided, or voted on, from this page, as Belay answered. */
  readonly own: ReadonlyMap<string, Approval>;
  readonly decide: (approval: Approval, decision: ApprovalDecision) => Promise<Approval>;
}

export function pathOf({ approvalId }: Pick<Approval, 'approvalId'>): string {
  return `/approvals/${approvalId}`;
}

/** A conflict means that the approval has moved on, so it is read again to say how. */
async function explain(approval: Approval, error: unknown): Promise<never> {
  if (!isConflict(error)) throw error;
  const now = await ask<Approval>(pathOf(approval));
  if (now.status !== 'pending') throw new ApiError(409, `This had already ended. ${verdictOf(now, false)}`);
  if (!now.laterMessages?.length) throw error;
  throw new ApiError(
    409,
    'It was not approved, because the customer has written since. Read their message first.',
  );
}

export function isConflict(error: unknown): boolean {
  return error instanceof ApiError && error.status === 409;
}

/** Shared by a page's cards and its bulk decisions, so that either knows a decision as this person's own. */
export function useDecisions(): Decisions {
  const [own, setOwn] = useState<Decisions['own']>(new Map());
  return {
    own,
    async decide(approval, body) {
      const answer = await ask<Approval>(pathOf(approval), { body }).catch((error) =>
        explain(approval, error),
      );
      queries.setQueryData([pathOf(approval)], answer);
      setOwn((known) => new Map(known).set(approval.approvalId, answer));
      return answer;
    },
  };
}
