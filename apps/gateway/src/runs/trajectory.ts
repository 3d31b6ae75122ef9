import { runEnvelope, runEventBody, summary, type RunEvent } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { z } from 'zod';

/** `runEvent` in a form that can be written as JSON Schema. */
export const describedEvent = z.intersection(runEnvelope, runEventBody);

export const trajectory = summary.extend({ events: z.array(describedEvent) });
export type Trajectory = z.infer<typeof trajectory>;

/** Reads until one page reaches the stream's end, so that its summary is that of exactly these events. */
export async function readTrajectory(
  ledger: LedgerClient,
  runId: string,
  within: string | undefined,
): Promise<Trajectory> {
  const events: RunEvent[] = [];
  for (;;) {
    const page = await ledger.ask('read_events', { runId, within, from: events.length });
    events.push(...page.events);
    if (events.length > page.lastSeq) return { ...page.summary, events };
    if (page.events.length === 0) throw new Error(`Run ${runId} lacks its event ${events.length}.`);
  }
}
