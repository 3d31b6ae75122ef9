import { attachedOutcome, outcomeReport, usageQuery, versionUsage } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const RECORD = route({
  name: 'recordBusinessOutcome',
  summary: 'Attach a business outcome to a run, by its id or by a ref of its tools; safe to repeat',
  method: 'POST',
  path: '/api/business-outcomes',
  access: 'outcomes:write',
  body: outcomeReport,
  answer: attachedOutcome,
});

const USAGE = route({
  name: 'readUsage',
  summary: 'Set runs and cost beside business outcomes, for each definition version',
  method: 'GET',
  path: '/api/usage',
  access: 'introspection:read',
  query: usageQuery,
  answer: z.object({ usage: z.array(versionUsage) }),
});

@Controller()
export class OutcomesController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(RECORD)
  record({ caller: { actor, within }, body }: Call<typeof RECORD>): Answer<typeof RECORD> {
    return this.ledger.ask('record_business_outcome', { report: body, actor, within });
  }

  @Serve(USAGE)
  async usage({ caller: { within }, query }: Call<typeof USAGE>): Answer<typeof USAGE> {
    return { usage: await this.ledger.ask('read_usage', { ...query, within }) };
  }
}
