import type { ReplyOf, RequestOf } from '@belay/contracts';
import { OnRequest } from '@belay/service';
import { Controller } from '@nestjs/common';
import { Ledger } from '../ledger.ts';

@Controller()
export class ProjectionsController {
  constructor(private readonly ledger: Ledger) {}

  @OnRequest('list_projections')
  listProjections(): Promise<ReplyOf<'list_projections'>> {
    return this.ledger.views.status();
  }

  @OnRequest('read_outbox')
  readOutbox(): Promise<ReplyOf<'read_outbox'>> {
    return this.ledger.outbox.status();
  }

  @OnRequest('list_entries')
  listEntries(request: RequestOf<'list_entries'>): Promise<ReplyOf<'list_entries'>> {
    return this.ledger.views.entries(request.name, request);
  }

  @OnRequest('read_entry')
  readEntry(request: RequestOf<'read_entry'>): Promise<ReplyOf<'read_entry'>> {
    return this.ledger.projections.entry(request);
  }

  @OnRequest('start_rebuild')
  startRebuild(request: RequestOf<'start_rebuild'>): Promise<ReplyOf<'start_rebuild'>> {
    return this.ledger.projections.startRebuild(request);
  }

  @OnRequest('read_rebuild')
  readRebuild(request: RequestOf<'read_rebuild'>): Promise<ReplyOf<'read_rebuild'>> {
    return this.ledger.projections.readRebuild(request);
  }
}
