import { randomBytes } from 'node:crypto';
import { erasure, erasureRequest, runReceipt } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { checked } from '../runs/run-id.ts';

const START = route({
  name: 'erase',
  summary: "Erase a person's runs, or one run, with all that came from them",
  method: 'POST',
  path: '/api/erasures',
  access: 'admin',
  global: true,
  body: erasureRequest,
  statuses: { 200: 'The runs that a dry run found', 202: 'The erasure has begun' },
  answer: erasure,
});

const READ = route({
  name: 'readErasure',
  summary: 'Say how far an erasure has got, and what it cannot reach',
  method: 'GET',
  path: '/api/erasures/{erasureId}',
  access: 'admin',
  global: true,
  answer: erasure,
});

const RECEIPT = route({
  name: 'readReceipt',
  summary: 'Read what is left of an erased run',
  method: 'GET',
  path: '/api/agent-runs/{runId}/receipt',
  access: 'runs:read',
  answer: runReceipt,
});

@Controller()
export class ErasuresController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(START)
  async start({ caller, body: request, reply }: Call<typeof START>): Answer<typeof START> {
    const erasureId = randomBytes(12).toString('hex');
    const answer = await this.ledger.ask('erase', { erasureId, request, actor: caller.actor });
    if (!request.dryRun) void reply.code(202);
    return answer;
  }

  @Serve(READ)
  read({ params: { erasureId } }: Call<typeof READ>): Answer<typeof READ> {
    return this.ledger.ask('read_erasure', { erasureId });
  }

  @Serve(RECEIPT)
  receipt({ caller: { within }, params }: Call<typeof RECEIPT>): Answer<typeof RECEIPT> {
    return this.ledger.ask('read_receipt', { runId: checked(params.runId), within });
  }
}
