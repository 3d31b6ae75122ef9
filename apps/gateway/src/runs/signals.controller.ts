import { signalReceipt, signalReport } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const SEND = route({
  name: 'sendSignal',
  summary: 'Answer the calls that wait for an event and key, now or within seven days; safe to repeat',
  method: 'POST',
  path: '/api/signals',
  access: 'signals:write',
  body: signalReport,
  answer: signalReceipt,
});

@Controller()
export class SignalsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(SEND)
  send({ caller: { actor, within }, body }: Call<typeof SEND>): Answer<typeof SEND> {
    return this.ledger.ask('send_signal', { report: body, actor, within });
  }
}
