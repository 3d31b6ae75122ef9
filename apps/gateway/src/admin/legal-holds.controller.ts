import { randomBytes } from 'node:crypto';
import { legalHold, legalHoldRequest, placedLegalHold } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const LIST = route({
  name: 'listLegalHolds',
  summary: 'List the legal holds, with those that were released',
  method: 'GET',
  path: '/api/legal-holds',
  access: 'admin',
  global: true,
  answer: z.object({ legalHolds: z.array(legalHold) }),
});

const PLACE = route({
  name: 'placeLegalHold',
  summary: "Keep a person's runs, or one run, from erasure and retention",
  method: 'POST',
  path: '/api/legal-holds',
  access: 'admin',
  global: true,
  body: legalHoldRequest,
  statuses: { 201: 'The legal hold is in force' },
  answer: placedLegalHold,
});

const RELEASE = route({
  name: 'releaseLegalHold',
  summary: 'Release a legal hold, so that the erasures which wait for it go on',
  method: 'DELETE',
  path: '/api/legal-holds/{legalHoldId}',
  access: 'admin',
  global: true,
  answer: legalHold,
});

@Controller()
export class LegalHoldsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  async list(): Answer<typeof LIST> {
    return { legalHolds: await this.ledger.ask('list_legal_holds', {}) };
  }

  @Serve(PLACE)
  place({ caller, body: request }: Call<typeof PLACE>): Answer<typeof PLACE> {
    const legalHoldId = `legal_${randomBytes(6).toString('hex')}`;
    return this.ledger.ask('place_legal_hold', { legalHoldId, request, actor: caller.actor });
  }

  @Serve(RELEASE)
  release({ caller, params: { legalHoldId } }: Call<typeof RELEASE>): Answer<typeof RELEASE> {
    return this.ledger.ask('release_legal_hold', { legalHoldId, actor: caller.actor });
  }
}
