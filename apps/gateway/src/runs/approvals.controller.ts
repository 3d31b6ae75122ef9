import { randomUUID } from 'node:crypto';
import {
  approval,
  approvalDecision,
  approvalDetails,
  approvalPage,
  approvalQuery,
  LIMITS,
} from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { authorize, holds, withinAny, type Caller } from '../auth/access.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const LIST = route({
  name: 'listApprovals',
  summary: 'List the approvals that the caller may decide, by default the pending ones',
  method: 'GET',
  path: '/api/approvals',
  access: 'approvals:decide',
  orAccess: 'runs:write',
  query: approvalQuery,
  answer: approvalPage,
});

const READ = route({
  name: 'readApproval',
  summary: 'Read an approval',
  method: 'GET',
  path: '/api/approvals/{approvalId}',
  access: 'approvals:decide',
  orAccess: 'runs:write',
  answer: approval,
});

const DETAILS = route({
  name: 'readApprovalDetails',
  summary: "Read an approval's tool and reasons in words and, with runs:read, what led to the call",
  method: 'GET',
  path: '/api/approvals/{approvalId}/details',
  access: 'approvals:decide',
  answer: approvalDetails,
});

const DECIDE = route({
  name: 'decideApproval',
  summary:
    'Decide an approval or vote on it; 409 if it is no longer pending or a message is not `seen`, 422 for an edit that would be denied',
  method: 'POST',
  path: '/api/approvals/{approvalId}',
  access: 'approvals:decide',
  orAccess: 'runs:write',
  body: approvalDecision,
  bodyBytes: LIMITS.intentBytes,
  answer: approval,
});

@Controller()
export class ApprovalsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  list({ caller, query }: Call<typeof LIST>): Answer<typeof LIST> {
    const within =
      query.kind === 'confirm'
        ? withinAny(caller, 'approvals:decide', 'runs:write')
        : authorize(caller, { access: 'approvals:decide' }).within;
    const viewer = { actor: caller.actor, admin: { within: withinAny(caller, 'admin') } };
    return this.ledger.ask('list_approvals', { ...query, within, viewer });
  }

  @Serve(READ)
  async read({ caller, params: { approvalId } }: Call<typeof READ>): Answer<typeof READ> {
    const terms = await this.termsFor(caller, approvalId);
    return this.ledger.ask('read_approval', { approvalId, ...terms, viewer: { actor: caller.actor } });
  }

  @Serve(DETAILS)
  async details({ caller, params: { approvalId } }: Call<typeof DETAILS>): Answer<typeof DETAILS> {
    const request = { approvalId, within: caller.within };
    const { definition } = await this.ledger.ask('read_approval', request);
    const withLeadUp = holds(caller, 'runs:read', definition);
    return this.ledger.ask('read_approval_details', { ...request, withLeadUp });
  }

  @Serve(DECIDE)
  async decide({ caller, params: { approvalId }, body }: Call<typeof DECIDE>): Answer<typeof DECIDE> {
    return this.ledger.ask('decide_approval', {
      approvalId,
      ...(await this.termsFor(caller, approvalId)),
      actor: caller.actor,
      decision: body,
      requestId: randomUUID(),
    });
  }

  /** Roles can make one caller an approver of some definitions, and only a customer of others. */
  private async termsFor(
    caller: Caller,
    approvalId: string,
  ): Promise<{ within: Caller['within']; onlyConfirm: boolean }> {
    const within = withinAny(caller, 'approvals:decide', 'runs:write');
    if (within?.length === caller.within?.length)
      return { within, onlyConfirm: caller.access !== 'approvals:decide' };
    const { definition } = await this.ledger.ask('read_approval', { approvalId, within });
    return { within, onlyConfirm: !holds(caller, 'approvals:decide', definition) };
  }
}
