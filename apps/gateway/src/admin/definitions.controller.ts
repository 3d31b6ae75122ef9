import {
  definitionInfo,
  definitionVersion,
  LIMITS,
  published,
  refusedEdit,
  retired,
  trafficShare,
  triggerStatus,
} from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { hideOtherDefinitions, holds, reaches, withinAny } from '../auth/access.ts';
import { Problem } from '../http/problem.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { exactBundle } from './exact-bundle.ts';
import { redactDefinition } from './redact.ts';

const LIST = route({
  name: 'listDefinitions',
  summary: 'List the latest version of each definition',
  method: 'GET',
  path: '/api/definitions',
  access: 'introspection:read',
  answer: z.object({ definitions: z.array(definitionInfo) }),
});

const READ = route({
  name: 'readDefinition',
  summary:
    'Read a version of a definition, by default the latest; without `admin`, literal secrets are hidden',
  method: 'GET',
  path: '/api/definitions/{name}',
  access: 'introspection:read',
  query: z.strictObject({ version: z.coerce.number().int().positive().optional() }),
  answer: definitionVersion,
});

const TRIGGERS = route({
  name: 'listTriggers',
  summary: "Show each of a definition's triggers, with its last firing, its next and its last error",
  method: 'GET',
  path: '/api/definitions/{name}/triggers',
  access: 'introspection:read',
  answer: z.object({ triggers: z.array(triggerStatus) }),
});

const REFUSED_EDIT = route({
  name: 'readRefusedEdit',
  summary: 'Show the errors in the watched definitions folder, and the versions that serve meanwhile',
  method: 'GET',
  path: '/api/refused-edit',
  access: 'introspection:read',
  global: true,
  answer: z.object({ refusedEdit: refusedEdit.nullable() }),
});

const PUBLISH = route({
  name: 'publishDefinitions',
  summary:
    'Publish a definitions folder; whatever has changed gets its next version, which with `traffic` is rolled out',
  method: 'POST',
  path: '/api/definitions',
  access: 'admin',
  global: true,
  query: z.strictObject({
    traffic: z.coerce.number().pipe(trafficShare).optional(),
    force: z.stringbool().optional(),
  }),
  body: exactBundle,
  bodyBytes: LIMITS.bundleBytes,
  answer: published,
});

const RETIRE = route({
  name: 'retireDefinition',
  summary: 'Retire a definition: its triggers stop and it takes no new runs, until it is published again',
  method: 'DELETE',
  path: '/api/definitions/{name}',
  access: 'admin',
  global: true,
  answer: retired,
});

@Controller()
export class DefinitionsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  async list({ caller }: Call<typeof LIST>): Answer<typeof LIST> {
    const definitions = await this.ledger.ask('list_definitions', {});
    return { definitions: definitions.filter(({ name }) => reaches(caller, name)) };
  }

  @Serve(READ)
  async read({ caller, params: { name }, query: { version } }: Call<typeof READ>): Answer<typeof READ> {
    if (!reaches(caller, name)) throw new Problem(404, `There is no definition ${name}.`);
    const found = await this.ledger
      .ask('read_definition', { name, version })
      .catch((error: unknown) => hideOtherDefinitions(caller, name, error));
    return holds(caller, 'admin', name)
      ? found
      : { ...found, definition: redactDefinition(found.definition) };
  }

  @Serve(TRIGGERS)
  async triggers({ caller, params: { name } }: Call<typeof TRIGGERS>): Answer<typeof TRIGGERS> {
    if (!reaches(caller, name)) throw new Problem(404, `There is no definition ${name}.`);
    const triggers = await this.ledger
      .ask('list_triggers', { name })
      .catch((error: unknown) => hideOtherDefinitions(caller, name, error));
    return { triggers };
  }

  @Serve(REFUSED_EDIT)
  async refused({ caller }: Call<typeof REFUSED_EDIT>): Answer<typeof REFUSED_EDIT> {
    const edit = await this.ledger.ask('read_refused_edit', {});
    const isAdminOfAll = withinAny(caller, 'admin') === undefined;
    if (edit === null || isAdminOfAll) return { refusedEdit: edit };
    const problems = edit.problems.map(({ file, line, column }) => ({ file, line, column }));
    return { refusedEdit: { ...edit, problems } };
  }

  @Serve(PUBLISH)
  publish({ caller: { actor }, body, query }: Call<typeof PUBLISH>): Answer<typeof PUBLISH> {
    return this.ledger.ask('publish', { bundle: body, actor, ...query });
  }

  @Serve(RETIRE)
  retire({ caller: { actor }, params: { name } }: Call<typeof RETIRE>): Answer<typeof RETIRE> {
    return this.ledger.ask('retire_definition', { name, actor });
  }
}
