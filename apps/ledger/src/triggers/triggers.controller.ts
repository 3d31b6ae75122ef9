import type { ReplyOf, RequestOf } from '@belay/contracts';
import { OnRequest } from '@belay/service';
import { Controller } from '@nestjs/common';
import { Ledger } from '../ledger.ts';

@Controller()
export class TriggersController {
  constructor(private readonly ledger: Ledger) {}

  @OnRequest('list_triggers')
  listTriggers({ name }: RequestOf<'list_triggers'>): Promise<ReplyOf<'list_triggers'>> {
    return this.ledger.triggers.status(name);
  }

  @OnRequest('take_list')
  takeList(request: RequestOf<'take_list'>): Promise<ReplyOf<'take_list'>> {
    return this.ledger.triggers.firings.takeList(request);
  }

  @OnRequest('record_list')
  async recordList(request: RequestOf<'record_list'>): Promise<ReplyOf<'record_list'>> {
    await this.ledger.triggers.firings.recordList(request);
    return {};
  }
}
