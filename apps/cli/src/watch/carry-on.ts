import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded, UserError, type RunEvent, type Summary } from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';
import { withWorkers } from '../connection.ts';
import { interruption } from '../signals.ts';
import { print, printNote } from '../terminal/output.ts';
import { safeText } from '../terminal/safe-text.ts';
import { watchRun, type ViewOptions } from './watch-run.ts';
import { watchUndoOf } from './watch-undo.ts';

const POLL_MS = 50;
const MOST_POLLS = 200;

/**
 * With no server up, nothing else would act on a decision or a signal. It stands even if the runs cannot go on here.
 * `isNews` finds its event in each run.
 */
export async function carryOn(
  runIds: readonly string[],
  isNews: (event: RunEvent) => boolean,
  { quiet, what }: { quiet: boolean; what: string },
): Promise<void> {
  const interrupted = interruption();
  try {
    await withWorkers(async ({ client }) => {
      for (const runId of runIds)
        if (!interrupted.aborted) await watchFrom(client, runId, isNews, { quiet, interrupted });
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    printNote(
      `${safeText(error.message)}\nThe ${what} is recorded, and the run goes on when \`belay serve\` starts.`,
    );
  }
}

/** Also the turns that the run's pending calls start, its undo, and the runs above it. */
async function watchFrom(
  client: BelayClient,
  runId: string,
  isNews: (event: RunEvent) => boolean,
  view: ViewOptions,
): Promise<void> {
  const run = await client.readRun(runId);
  const from = run.events.find(isNews)?.seq;
  if (!view.quiet) print('');
  const last = await watchRun(client, run, { ...view, from });
  for (const event of (await client.readRun(runId)).events.slice(from)) {
    if (event.type !== 'pending_closed' || event.resultRunId === undefined) continue;
    if (!view.quiet) print('');
    await watchRun(client, await client.readRun(event.resultRunId), view);
  }
  await watchUndoOf(client, runId, view);
  await watchParentOf(client, last, view);
}

/** A parent hears of its child's end a moment later, unless it has ended or a halt holds it. */
async function watchParentOf(
  client: BelayClient,
  { parentRunId, endedAt }: Summary,
  view: ViewOptions,
): Promise<void> {
  if (parentRunId === null || endedAt === null) return;
  const isNews = ({ at }: RunEvent): boolean => at >= endedAt;
  for (let polls = 0; polls < MOST_POLLS && !view.interrupted.aborted; polls++) {
    const { events, status, pending, waitingFor } = await client.readRun(parentRunId);
    if (events.some(isNews)) return watchFrom(client, parentRunId, isNews, view);
    if ((hasEnded(status) && !pending) || waitingFor === 'halt') return;
    await sleep(POLL_MS);
  }
}
