import type { ReplyOf, RequestOf } from '@belay/contracts';
import { OnRequest } from '@belay/service';
import { Controller } from '@nestjs/common';
import { Ledger } from '../ledger.ts';

@Controller()
export class WorkersController {
  constructor(private readonly ledger: Ledger) {}

  @OnRequest('claim_model')
  claimModel(request: RequestOf<'claim_model'>): Promise<ReplyOf<'claim_model'>> {
    return this.ledger.workers.claimModel(request);
  }

  @OnRequest('record_answer')
  recordAnswer({ runId, ...command }: RequestOf<'record_answer'>): Promise<ReplyOf<'record_answer'>> {
    return this.ledger.workers.record(runId, { type: 'record_answer', ...command });
  }

  @OnRequest('record_read')
  recordRead({ runId, ...command }: RequestOf<'record_read'>): Promise<ReplyOf<'record_read'>> {
    return this.ledger.workers.record(runId, { type: 'record_read', ...command });
  }

  @OnRequest('record_verdicts')
  recordVerdicts(request: RequestOf<'record_verdicts'>): Promise<ReplyOf<'record_verdicts'>> {
    return this.ledger.workers.recordVerdicts(request);
  }

  @OnRequest('claim_call')
  claimCall(request: RequestOf<'claim_call'>): Promise<ReplyOf<'claim_call'>> {
    return this.ledger.workers.claimCall(request);
  }

  @OnRequest('record_outcome')
  recordOutcome(request: RequestOf<'record_outcome'>): Promise<ReplyOf<'record_outcome'>> {
    return this.ledger.workers.recordOutcome(request);
  }

  @OnRequest('record_compaction')
  recordCompaction({
    runId,
    ...command
  }: RequestOf<'record_compaction'>): Promise<ReplyOf<'record_compaction'>> {
    return this.ledger.workers.record(runId, { type: 'record_compaction', ...command });
  }

  @OnRequest('give_up')
  giveUp({ runId, ...command }: RequestOf<'give_up'>): Promise<ReplyOf<'give_up'>> {
    return this.ledger.workers.record(runId, { type: 'give_up', ...command });
  }

  @OnRequest('retake')
  retake({ runId, ...command }: RequestOf<'retake'>): Promise<ReplyOf<'retake'>> {
    return this.ledger.workers.record(runId, { type: 'retake', ...command });
  }
}
