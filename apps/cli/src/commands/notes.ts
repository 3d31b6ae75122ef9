import type { Command } from 'commander';
import { UserError, type KeptNote } from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { formatTime } from '../views/format.ts';

interface NoteOptions extends JsonOption {
  readonly key?: string;
  readonly cursor?: string;
}

export function addNotes(program: Command): void {
  const notes = addCommand(program, 'notes', "list and delete the notes in an agent's memory");
  const list = notes
    .command('list', { isDefault: true })
    .description('list notes, by memory key (the default)')
    .option('--json', 'print only JSON on stdout')
    .option('--cursor <cursor>', 'go on from an earlier page');
  const remove = addCommand(notes, 'delete', 'keep a note out of later prompts');
  for (const command of [list, remove])
    command.argument('<definition>').option('--key <key>', 'only under this value of memory.key');
  list.action(listNotes);
  remove.argument('<noteId>').action(deleteNote);
}

async function listNotes(definition: string, { key, cursor, json }: NoteOptions): Promise<void> {
  const page = await withLedger(({ client }) => client.listNotes(definition, { key, cursor }));
  if (json) return printJson(page);
  printTable(['NOTE', 'KEY', 'KEPT', 'RUN', 'TEXT'], page.notes.map(rowOf), 'No notes.');
  if (page.nextCursor !== null) printNote(safeLine(`For more, add --cursor ${page.nextCursor}`));
}

function rowOf({ id, key, at, runId, text, tainted }: KeptNote): string[] {
  return [tainted ? `${id} (tainted)` : id, key ?? '(shared)', formatTime(at), runId, text];
}

async function deleteNote(definition: string, id: string, { key, json }: NoteOptions): Promise<void> {
  const deleted = await withLedger(async ({ client }) =>
    client.deleteNote(definition, key === undefined ? await find(client, definition, id) : { id, key }),
  );
  if (json) return printJson(deleted);
  print(safeLine(`Deleted the note ${id}: ${deleted.text}`));
}

async function find(client: BelayClient, definition: string, id: string): Promise<KeptNote> {
  let cursor: string | undefined;
  do {
    const { notes, nextCursor } = await client.listNotes(definition, { cursor });
    const found = notes.find((note) => note.id === id);
    if (found) return found;
    cursor = nextCursor ?? undefined;
  } while (cursor !== undefined);
  throw new UserError(`${definition} has no note ${JSON.stringify(id)}.`);
}
