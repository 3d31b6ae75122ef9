import type { Approval, ApprovalDecision } from '@belay/contracts';
import { ask } from '../api.ts';

export function decide({ approvalId }: Approval, body: ApprovalDecision): Promise<Approval> {
  return ask(`/approvals/${approvalId}`, { body });
}
