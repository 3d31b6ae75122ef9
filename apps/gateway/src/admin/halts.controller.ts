import { halt, haltRequest } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { requireReach } from '../auth/access.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { bindingHalts } from './binding-halts.ts';
import { refuseUnknownTarget } from './halt-target.ts';

const LIST = route({
  name: 'listHalts',
  summary: 'List the halts in force that bind the caller',
  method: 'GET',
  path: '/api/halts',
  access: 'key',
  answer: z.object({ halts: z.array(halt) }),
});

const PLACE = route({
  name: 'placeHalt',
  summary: 'Halt a tool, a definition, a tool in a definition, or with neither field everything',
  method: 'POST',
  path: '/api/halts',
  access: 'admin',
  body: haltRequest,
  statuses: { 201: 'The halt is in force' },
  answer: halt,
});

const LIFT = route({
  name: 'liftHalt',
  summary: 'Lift a halt, so that its parked runs go on',
  method: 'DELETE',
  path: '/api/halts/{haltId}',
  access: 'admin',
  answer: halt,
});

@Controller()
export class HaltsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  async list({ caller }: Call<typeof LIST>): Answer<typeof LIST> {
    return { halts: bindingHalts(caller, await this.ledger.ask('list_halts', {})) };
  }

  @Serve(PLACE)
  async place({ caller, body: { force, ...spec } }: Call<typeof PLACE>): Answer<typeof PLACE> {
    requireReach(caller, spec.definition);
    if (!force) await refuseUnknownTarget(this.ledger, spec, caller.within);
    return this.ledger.ask('place_halt', { halt: spec, actor: caller.actor });
  }

  @Serve(LIFT)
  async lift({ caller, params: { haltId } }: Call<typeof LIFT>): Answer<typeof LIFT> {
    if (caller.within !== undefined) {
      // An id that is not in force is refused too, since another's halt could be given it a moment later.
      const halts = await this.ledger.ask('list_halts', {});
      requireReach(caller, halts.find((placed) => placed.haltId === haltId)?.definition);
    }
    return this.ledger.ask('lift_halt', { haltId, actor: caller.actor });
  }
}
