import type { ReplyOf, RequestOf } from '@belay/contracts';
import { OnRequest } from '@belay/service';
import { Controller } from '@nestjs/common';
import { Ledger } from '../ledger.ts';

@Controller()
export class RunsController {
  constructor(private readonly ledger: Ledger) {}

  @OnRequest('submit')
  submit(request: RequestOf<'submit'>): Promise<ReplyOf<'submit'>> {
    return this.ledger.runs.submit(request);
  }

  @OnRequest('cancel')
  cancel(request: RequestOf<'cancel'>): Promise<ReplyOf<'cancel'>> {
    return this.ledger.runs.cancel(request);
  }

  @OnRequest('read_summary')
  readSummary(request: RequestOf<'read_summary'>): Promise<ReplyOf<'read_summary'>> {
    return this.ledger.runs.summary(request);
  }

  @OnRequest('read_call')
  readCall(request: RequestOf<'read_call'>): Promise<ReplyOf<'read_call'>> {
    return this.ledger.runs.call(request);
  }

  @OnRequest('read_events')
  readEvents(request: RequestOf<'read_events'>): Promise<ReplyOf<'read_events'>> {
    return this.ledger.runs.events(request);
  }

  @OnRequest('read_more_events')
  readMoreEvents(request: RequestOf<'read_more_events'>): Promise<ReplyOf<'read_more_events'>> {
    return this.ledger.runs.moreEvents(request);
  }

  @OnRequest('read_content_chunk')
  readContentChunk(request: RequestOf<'read_content_chunk'>): Promise<ReplyOf<'read_content_chunk'>> {
    return this.ledger.runs.contentChunk(request);
  }

  @OnRequest('read_content')
  readContent(request: RequestOf<'read_content'>): Promise<ReplyOf<'read_content'>> {
    return this.ledger.runs.content(request);
  }

  @OnRequest('record_business_outcome')
  recordBusinessOutcome(
    request: RequestOf<'record_business_outcome'>,
  ): Promise<ReplyOf<'record_business_outcome'>> {
    return this.ledger.outcomes.attach(request);
  }

  @OnRequest('read_usage')
  readUsage(query: RequestOf<'read_usage'>): Promise<ReplyOf<'read_usage'>> {
    return this.ledger.views.usage(query);
  }

  @OnRequest('seal_run')
  sealRun(request: RequestOf<'seal_run'>): Promise<ReplyOf<'seal_run'>> {
    return this.ledger.seals.sealRun(request);
  }

  @OnRequest('list_runs')
  listRuns(query: RequestOf<'list_runs'>): Promise<ReplyOf<'list_runs'>> {
    return this.ledger.views.runs(query);
  }

  @OnRequest('list_approvals')
  listApprovals(query: RequestOf<'list_approvals'>): Promise<ReplyOf<'list_approvals'>> {
    return this.ledger.views.approvals(query);
  }

  @OnRequest('read_approval')
  readApproval(request: RequestOf<'read_approval'>): Promise<ReplyOf<'read_approval'>> {
    return this.ledger.runs.approval(request);
  }

  @OnRequest('decide_approval')
  decideApproval(request: RequestOf<'decide_approval'>): Promise<ReplyOf<'decide_approval'>> {
    return this.ledger.runs.decideApproval(request);
  }
}
