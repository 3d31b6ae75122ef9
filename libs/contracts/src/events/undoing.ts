// The events of a run that undoes another.
import { z } from 'zod';
import { hold } from '../budget.ts';
import { jsonObject } from '../json.ts';
import { waitingFor } from '../run.ts';
import { writeRef } from '../undo.ts';
import { eventBody, timestamp } from './envelope.ts';

const call = { callId: z.string(), tool: z.string(), args: jsonObject };

/** `args` is the start of the write's arguments as the model gave them, in JSON. */
const undoes = writeRef.extend({ args: z.string() });

/** What goes back to each budget once the write is undone. */
const returns = z.array(hold).optional();

export const undoing = [
  eventBody('undo_planned', { standing: z.array(writeRef) }),
  eventBody('undo_proposed', { ...call, undoes, returns }),
  eventBody('undo_doubted', {
    ...call,
    settles: z.string(),
    /** That of its last attempt, if the request may still land. */
    deadline: timestamp.optional(),
    undoes: undoes.optional(),
    returns,
  }),
  eventBody('undo_delegated', { undoes, undoRunId: z.string() }),
  eventBody('undo_waiting', { waitingFor: waitingFor.nullable(), reason: z.string() }),
  eventBody('child_undone', { undoes, returns }),
] as const;
