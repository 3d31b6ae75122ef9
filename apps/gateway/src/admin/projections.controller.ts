import {
  entryPage,
  entryQuery,
  projectionEntry,
  projectionStatus,
  rebuild,
  rebuildRequest,
} from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const STATUS = route({
  name: 'listProjections',
  summary: "Show each projection's checkpoint, lag and state, as one ledger has them",
  method: 'GET',
  path: '/api/projections',
  access: 'admin',
  global: true,
  answer: z.object({ projections: z.array(projectionStatus) }),
});

const ENTRIES = route({
  name: 'listProjectionEntries',
  summary: 'List the entries of a projection from the definitions folder, by key',
  method: 'GET',
  path: '/api/projections/{name}',
  access: 'runs:read',
  global: true,
  query: entryQuery,
  answer: entryPage,
});

const ENTRY = route({
  name: 'readProjectionEntry',
  summary: 'Read one entry of a projection from the definitions folder',
  method: 'GET',
  path: '/api/projections/{name}/{key}',
  access: 'runs:read',
  global: true,
  answer: projectionEntry,
});

const REBUILD = route({
  name: 'startRebuild',
  summary: 'Fold one projection again from the start of the log, or with no name all of them',
  method: 'POST',
  path: '/api/rebuilds',
  access: 'admin',
  global: true,
  body: rebuildRequest.optional(),
  statuses: { 202: 'The rebuild has begun' },
  answer: rebuild,
});

const PROGRESS = route({
  name: 'readRebuild',
  summary: 'Show how far a rebuild has come',
  method: 'GET',
  path: '/api/rebuilds/{rebuildId}',
  access: 'admin',
  global: true,
  answer: rebuild,
});

@Controller()
export class ProjectionsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(STATUS)
  async status(): Answer<typeof STATUS> {
    return { projections: await this.ledger.ask('list_projections', {}) };
  }

  @Serve(ENTRIES)
  entries({ params: { name }, query }: Call<typeof ENTRIES>): Answer<typeof ENTRIES> {
    return this.ledger.ask('list_entries', { name, ...query });
  }

  @Serve(ENTRY)
  entry({ params: { name, key } }: Call<typeof ENTRY>): Answer<typeof ENTRY> {
    return this.ledger.ask('read_entry', { name, key });
  }

  @Serve(REBUILD)
  rebuild({ body }: Call<typeof REBUILD>): Answer<typeof REBUILD> {
    return this.ledger.ask('start_rebuild', body ?? {});
  }

  @Serve(PROGRESS)
  progress({ params: { rebuildId } }: Call<typeof PROGRESS>): Answer<typeof PROGRESS> {
    // The id begins with that of the ledger that made it. Any other may be further on, or not as far.
    const prefer = /^[\w-]+(?=\.)/.exec(rebuildId)?.[0];
    return this.ledger.ask('read_rebuild', { rebuildId }, { prefer });
  }
}
