import { controllerFor } from '@belay/service';
import { UndoApi } from './undo-api.ts';

export const UndoController = controllerFor(UndoApi, { undo_run: (undos, request) => undos.undo(request) });
