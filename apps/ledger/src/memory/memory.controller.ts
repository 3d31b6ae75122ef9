import { controllerFor } from '@belay/service';
import { NoteApi } from './note-api.ts';

export const MemoryController = controllerFor(NoteApi, {
  list_notes: (notes, request) => notes.list(request),
  delete_note: (notes, request) => notes.delete(request),
});
