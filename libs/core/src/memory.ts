// The notes that one definition keeps under one key.
import {
  hashOf,
  memoryEvent,
  note as noteSchema,
  type MemoryEvent,
  type MemoryEventBody,
  type Note,
} from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';

export type StoredNote = Note & { readonly runId: string; readonly expiresAt: number };
export type MemoryState = readonly StoredNote[];

export type MemoryCommand = { readonly id: string } & (
  | {
      readonly type: 'remember';
      readonly runId: string;
      readonly text: string;
      readonly maxItems: number;
      readonly ttlMs?: number;
      readonly tainted?: boolean;
    }
  | { readonly type: 'forget'; readonly runId: string }
  | { readonly type: 'delete'; readonly by: string }
);

const expiry = z
  .number()
  .nullable()
  .transform((at) => at ?? Infinity);

export const memoryDecider: Decider<MemoryState, MemoryCommand, MemoryEvent> = {
  schema: memoryEvent,
  initialState: [],
  evolve: evolveMemory,
  decide: decideMemory,
  ignoresContent: true,
  checkpoint: {
    fold: 'memory.2',
    schema: z.array(noteSchema.extend({ runId: z.string(), expiresAt: expiry })),
    weigh: (notes) => notes.reduce((sum, { text }) => sum + 150 + text.length, 0),
  },
};

export function memoryStream(definition: string, key: string): string {
  return `memory-${hashOf([definition, key]).slice(0, 32)}`;
}

export function evolveMemory(notes: MemoryState, event: MemoryEventBody & { at: string }): MemoryState {
  if (event.type !== 'note_kept') return notes.filter(({ id }) => id !== event.id);
  const { id, text, at, keptAt = at, runId, maxItems, tainted } = event;
  const expiresAt = event.expiresAt === null ? Infinity : Date.parse(event.expiresAt);
  return [
    ...unexpired(notes, Date.parse(at)),
    { id, text, at: keptAt, runId, expiresAt, ...(tainted && { tainted }) },
  ].slice(-maxItems);
}

export function decideMemory(notes: MemoryState, command: MemoryCommand, now: number): MemoryEventBody[] {
  const { id } = command;
  const kept = notes.some((note) => note.id === id);
  if (command.type === 'delete') return kept ? [{ type: 'note_deleted', id, by: command.by }] : [];
  const { runId } = command;
  if (command.type === 'forget') return kept ? [{ type: 'note_forgotten', id, runId }] : [];
  const { text, maxItems, ttlMs, tainted } = command;
  const expiresAt = ttlMs === undefined ? null : new Date(now + ttlMs).toISOString();
  return kept
    ? []
    : [{ type: 'note_kept', id, text, runId, expiresAt, maxItems, ...(tainted && { tainted }) }];
}

export function unexpired(notes: MemoryState, now: number): MemoryState {
  return notes.filter(({ expiresAt }) => expiresAt > now);
}

export function notesAt(notes: MemoryState, now: number, maxItems: number): Note[] {
  return unexpired(notes, now)
    .slice(-maxItems)
    .map(({ id, text, at, tainted }) => ({ id, text, at, ...(tainted && { tainted }) }));
}
