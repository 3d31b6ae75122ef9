import { keptNote, notePage, noteQuery } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { reaches, type Caller } from '../auth/access.ts';
import { Problem } from '../http/problem.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const LIST = route({
  name: 'listNotes',
  summary: "List the notes in a definition's memory, by key",
  method: 'GET',
  path: '/api/definitions/{name}/notes',
  access: 'runs:read',
  query: noteQuery,
  answer: notePage,
});

const DELETE = route({
  name: 'deleteNote',
  summary: 'Keep a note out of later prompts; without `key`, one in shared memory',
  method: 'DELETE',
  path: '/api/definitions/{name}/notes/{noteId}',
  access: 'admin',
  query: noteQuery.pick({ key: true }),
  answer: keptNote,
});

@Controller()
export class NotesController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  list({ caller, params: { name }, query }: Call<typeof LIST>): Answer<typeof LIST> {
    return this.ledger.ask('list_notes', { ...query, definition: visible(caller, name) });
  }

  @Serve(DELETE)
  delete({ caller, params: { name, noteId }, query }: Call<typeof DELETE>): Answer<typeof DELETE> {
    const definition = visible(caller, name);
    return this.ledger.ask('delete_note', { ...query, definition, id: noteId, actor: caller.actor });
  }
}

function visible(caller: Caller, name: string): string {
  if (reaches(caller, name)) return name;
  throw new Problem(404, `There is no definition named ${JSON.stringify(name)}.`);
}
