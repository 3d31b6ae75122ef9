import { liveAfter, promotionRequest, rollbackRequest, rollout } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { hideOtherDefinitions, reaches } from '../auth/access.ts';
import { Problem } from '../http/problem.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const LIST = route({
  name: 'listRollouts',
  summary: 'Compare the two sides of the latest rollout of each definition that has had one',
  method: 'GET',
  path: '/api/rollouts',
  access: 'introspection:read',
  query: z.strictObject({ definition: z.string().optional() }),
  answer: z.object({ rollouts: z.array(rollout) }),
});

const PROMOTE = route({
  name: 'promoteVersion',
  summary: "Give a rollout's candidate every new run",
  method: 'POST',
  path: '/api/definitions/{name}/promote',
  access: 'admin',
  body: promotionRequest,
  answer: liveAfter,
});

const ROLL_BACK = route({
  name: 'rollBackVersion',
  summary: 'Roll back the candidate of a rollout or, with no rollout, the live version',
  method: 'POST',
  path: '/api/definitions/{name}/rollback',
  access: 'admin',
  body: rollbackRequest,
  answer: liveAfter,
});

@Controller()
export class RolloutsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  async list({ caller, query: { definition } }: Call<typeof LIST>): Answer<typeof LIST> {
    const names = (await this.ledger.ask('list_definitions', {}))
      .map(({ name }) => name)
      .filter((name) => reaches(caller, name) && name === (definition ?? name));
    return { rollouts: await this.ledger.ask('list_rollouts', { names }) };
  }

  @Serve(PROMOTE)
  async promote({ caller, params: { name }, body }: Call<typeof PROMOTE>): Answer<typeof PROMOTE> {
    if (!reaches(caller, name)) throw new Problem(404, `There is no definition ${name}.`);
    return this.ledger
      .ask('promote_version', { ...body, name, actor: caller.actor })
      .catch((error: unknown) => hideOtherDefinitions(caller, name, error));
  }

  @Serve(ROLL_BACK)
  async rollBack({ caller, params: { name }, body }: Call<typeof ROLL_BACK>): Answer<typeof ROLL_BACK> {
    if (!reaches(caller, name)) throw new Problem(404, `There is no definition ${name}.`);
    return this.ledger
      .ask('roll_back_version', { ...body, name, actor: caller.actor })
      .catch((error: unknown) => hideOtherDefinitions(caller, name, error));
  }
}
