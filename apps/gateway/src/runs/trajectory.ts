import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { runEnvelope, runEventBody, summary, type RequestOf } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { z } from 'zod';
import { EventPages } from './event-pages.ts';
import { paced } from './paced.ts';

const END = ']}';

/** `runEvent` in a form that can be written as JSON Schema. */
export const describedEvent = z.intersection(runEnvelope, runEventBody);

export const trajectory = summary.extend({ events: z.array(describedEvent) });

/** The JSON text of a run as it is now. A run that fills more than one page is sent at the client's pace. */
export async function readTrajectory(
  ledger: LedgerClient,
  run: Pick<RequestOf<'read_events'>, 'runId' | 'within'>,
  response: ServerResponse,
): Promise<string | Readable> {
  const pages = await EventPages.open(ledger, { ...run, from: 0 });
  const whole = JSON.stringify({ ...pages.summary, events: await pages.take() });
  return pages.done ? whole : paced(response, piecesOf(whole.slice(0, -END.length), pages));
}

async function* piecesOf(start: string, pages: EventPages): AsyncGenerator<string> {
  yield start;
  while (!pages.done) yield await pages.take().then((events) => `,${JSON.stringify(events).slice(1, -1)}`);
  yield END;
}
