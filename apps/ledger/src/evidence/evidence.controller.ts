import type { ReplyOf, RequestOf } from '@belay/contracts';
import { OnRequest } from '@belay/service';
import { Controller } from '@nestjs/common';
import { Ledger } from '../ledger.ts';

@Controller()
export class EvidenceController {
  constructor(private readonly ledger: Ledger) {}

  @OnRequest('replay_run')
  replayRun(request: RequestOf<'replay_run'>): Promise<ReplyOf<'replay_run'>> {
    return this.ledger.evidence.replay(request);
  }

  @OnRequest('read_prompt')
  readPrompt(request: RequestOf<'read_prompt'>): Promise<ReplyOf<'read_prompt'>> {
    return this.ledger.evidence.prompt(request);
  }

  @OnRequest('fork_run')
  forkRun(request: RequestOf<'fork_run'>): Promise<ReplyOf<'fork_run'>> {
    return this.ledger.evidence.fork(request);
  }
}
