import { setTimeout as sleep } from 'node:timers/promises';
import type { BelayClient, Trajectory } from '@belay/sdk';
import { print } from '../terminal/output.ts';
import { watchRun, type ViewOptions } from './watch-run.ts';

const POLL_MS = 20;

function owesUndo({ events }: Trajectory): boolean {
  const last = events.findLast(({ type }) => type.startsWith('sequel_'));
  return last?.type === 'sequel_requested' && last.kind === 'undo';
}

/** With no server up, the undo that `undoOn` starts moves only while this process does. */
export async function watchUndoOf(client: BelayClient, runId: string, view: ViewOptions): Promise<void> {
  let run = await client.readRun(runId);
  while (owesUndo(run) && !view.interrupted.aborted) {
    await sleep(POLL_MS);
    run = await client.readRun(runId);
  }
  // The interruption that cancelled the run must not cancel its undo too.
  if (run.undoneBy === undefined || view.interrupted.aborted) return;
  if (!view.quiet) print('');
  await watchRun(client, await client.readRun(run.undoneBy), view);
}
