import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { ProjectionStatus, Rebuild } from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { EXIT, NegativeResult } from '../exit.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { clearProgress, showProgress } from '../terminal/progress-bar.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { count, formatElapsed } from '../views/format.ts';

const POLL_MS = 100;

export function addProjections(program: Command): void {
  const projections = program
    .command('projections')
    .description('show or rebuild what is folded from the log');
  addCommand(projections, 'status', "show each projection's checkpoint, lag and state").action(status);
  addCommand(projections, 'rebuild', 'fold the log again, while the old copy goes on answering')
    .argument('[name]', 'only this projection')
    .action(rebuild);
}

async function status({ json }: JsonOption): Promise<void> {
  const projections = await withLedger(({ client }) => client.listProjections());
  const errors = projections.flatMap(({ error }) => error ?? []);
  if (errors.length > 0) process.exitCode = EXIT.negative;
  if (json) return printJson({ projections });
  printTable(['PROJECTION', 'CHECKPOINT', 'LAG', 'STATE'], projections.map(rowOf), 'No projections.');
  for (const error of errors) printNote(safeLine(error));
}

function rowOf({ name, checkpoint, lag, state }: ProjectionStatus): string[] {
  return [name, checkpoint ?? '-', String(lag ?? 'unknown'), state];
}

async function rebuild(name: string | undefined, { json }: JsonOption): Promise<void> {
  const startedAt = performance.now();
  const { projections, events, error } = await withLedger(({ client }) =>
    rebuildToEnd(client, name).finally(clearProgress),
  );
  if (error !== null) throw new NegativeResult(error);
  if (json) return printJson({ events });
  const took = formatElapsed(performance.now() - startedAt);
  print(safeLine(`Rebuilt ${projections.join(', ')} from ${count(events, 'event')} in ${took}.`));
}

async function rebuildToEnd(client: BelayClient, name: string | undefined): Promise<Rebuild> {
  let progress = await client.startRebuild(name);
  while (progress.state === 'running') {
    const { events, total, rebuildId } = progress;
    showProgress(events, total, `${events.toLocaleString('en-US')} of ${count(total, 'event')}`);
    await sleep(POLL_MS);
    progress = await client.readRebuild(rebuildId);
  }
  return progress;
}
