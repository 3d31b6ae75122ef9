// Reads a conversation from the project's store, to make a case of it.
import { hasEnded, LIMITS, UserError, type Definition, type RunEvent, type Summary } from '@belay/contracts';
import { EVAL_LIMITS } from '@belay/definitions';
import type { BelayClient } from '@belay/sdk';
import { whole } from '../watch/run-log.ts';

export interface RecordedRun {
  readonly summary: Summary;
  readonly definition: Definition;
  readonly events: readonly RunEvent[];
}

async function readWithChildren(client: BelayClient, runId: string): Promise<RecordedRun[]> {
  const { events: stored, ...summary } = await client.readRun(runId);
  const { definition } = await client.readDefinition(summary.definition, summary.definitionVersion);
  const events: RunEvent[] = [];
  for (const event of stored) events.push(await whole(client, event));
  const runs: RecordedRun[] = [{ summary, definition, events }];
  // A child that was refused never started, and has no cost.
  for (const event of events)
    if (event.type === 'cost' && event.childRunId)
      runs.push(...(await readWithChildren(client, event.childRunId)));
  return runs;
}

/** Oldest first. */
async function turnsUpTo(client: BelayClient, last: Summary): Promise<Summary[]> {
  const { definition, thread } = last;
  if (thread === null) return [last];
  const turns: Summary[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.listRuns({ definition, thread, limit: LIMITS.pageItems, cursor });
    for (const run of page.runs)
      if (run.runId === last.runId || (turns.length > 0 && run.undoOf === undefined)) turns.push(run);
    if (turns.length > EVAL_LIMITS.turns)
      throw new UserError(
        `A case holds at most ${EVAL_LIMITS.turns} turns. Name an earlier run of the thread.`,
      );
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined);
  return turns.toReversed();
}

/** The run's thread up to that run, each turn followed by its children. */
export async function readConversation(client: BelayClient, runId: string): Promise<RecordedRun[]> {
  const run = await client.readRun(runId);
  const original = run.parentRunId ?? run.undoOf ?? run.forkedFrom?.runId;
  if (original !== undefined && (run.retryOf === undefined || run.thread === null))
    throw new UserError(
      `Run ${runId} holds only a part of a conversation. Name the run that it came from, ${original}.`,
    );
  if (!hasEnded(run.status) || run.pending) throw new UserError(`Run ${runId} is not over yet.`);
  const runs: RecordedRun[] = [];
  for (const turn of await turnsUpTo(client, run)) runs.push(...(await readWithChildren(client, turn.runId)));
  return runs;
}
