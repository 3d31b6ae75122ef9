import { randomUUID } from 'node:crypto';
import { approval, approvalDecision, approvalPage, approvalQuery, LIMITS } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { narrowed } from '../auth/access.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const LIST = route({
  name: 'listApprovals',
  summary: 'List approvals, by default the pending ones',
  method: 'GET',
  path: '/api/approvals',
  access: 'approvals:decide',
  query: approvalQuery,
  answer: approvalPage,
});

const READ = route({
  name: 'readApproval',
  summary: 'Read an approval',
  method: 'GET',
  path: '/api/approvals/{approvalId}',
  access: 'approvals:decide',
  answer: approval,
});

const DECIDE = route({
  name: 'decideApproval',
  summary: 'Decide an approval; 409 if it is no longer pending, 422 for an edit that would be denied',
  method: 'POST',
  path: '/api/approvals/{approvalId}',
  access: 'approvals:decide',
  body: approvalDecision,
  bodyBytes: LIMITS.intentBytes,
  answer: approval,
});

@Controller()
export class ApprovalsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  async list({ caller, query }: Call<typeof LIST>): Answer<typeof LIST> {
    const visible = narrowed(caller, query);
    return visible ? this.ledger.ask('list_approvals', visible) : { approvals: [], nextCursor: null };
  }

  @Serve(READ)
  read({ caller: { within }, params: { approvalId } }: Call<typeof READ>): Answer<typeof READ> {
    return this.ledger.ask('read_approval', { approvalId, within });
  }

  @Serve(DECIDE)
  decide({
    caller: { actor, within },
    params: { approvalId },
    body,
  }: Call<typeof DECIDE>): Answer<typeof DECIDE> {
    return this.ledger.ask('decide_approval', {
      approvalId,
      within,
      actor,
      decision: body,
      requestId: randomUUID(),
    });
  }
}
