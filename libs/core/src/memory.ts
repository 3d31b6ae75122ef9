// The notes that one definition keeps under one key.
import { hashOf, type MemoryEventBody, type Note } from '@belay/contracts';

export type MemoryState = readonly (Note & { readonly expiresAt: number })[];

export type MemoryCommand = { readonly id: string; readonly runId: string } & (
  | { readonly type: 'remember'; readonly text: string; readonly maxItems: number; readonly ttlMs?: number }
  | { readonly type: 'forget' }
);

export function memoryStream(definition: string, key: string): string {
  return `memory-${hashOf([definition, key]).slice(0, 32)}`;
}

export function evolveMemory(notes: MemoryState, event: MemoryEventBody & { at: string }): MemoryState {
  if (event.type === 'note_forgotten') return notes.filter(({ id }) => id !== event.id);
  const { id, text, at, maxItems } = event;
  const expiresAt = event.expiresAt === null ? Infinity : Date.parse(event.expiresAt);
  return [...notes.filter((note) => note.expiresAt > Date.parse(at)), { id, text, at, expiresAt }].slice(
    -maxItems,
  );
}

export function decideMemory(notes: MemoryState, command: MemoryCommand, now: number): MemoryEventBody[] {
  const { id, runId } = command;
  const kept = notes.some((note) => note.id === id);
  if (command.type === 'forget') return kept ? [{ type: 'note_forgotten', id, runId }] : [];
  const { text, maxItems, ttlMs } = command;
  const expiresAt = ttlMs === undefined ? null : new Date(now + ttlMs).toISOString();
  return kept ? [] : [{ type: 'note_kept', id, text, runId, expiresAt, maxItems }];
}

export function notesAt(notes: MemoryState, now: number, maxItems: number): Note[] {
  return notes
    .filter(({ expiresAt }) => expiresAt > now)
    .slice(-maxItems)
    .map(({ id, text, at }) => ({ id, text, at }));
}
