import { Option, type Command } from 'commander';
import { z } from 'zod';
import { fault, LIMITS, runQuery, UserError, type Summary } from '@belay/contracts';
import { BelayError, type BelayClient } from '@belay/sdk';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withWorkers } from '../connection.ts';
import { EXIT } from '../exit.ts';
import { interruption } from '../signals.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { count } from '../views/format.ts';
import { watchRun } from '../watch/watch-run.ts';
import { watchUndoOf } from '../watch/watch-undo.ts';
import { startAndWatch } from './run.ts';

const DEFAULT_LIMIT = 1000;

const selection = runQuery.pick({ fault: true, since: true, definition: true }).extend({
  limit: z.coerce.number().int().min(1).max(LIMITS.retriesListed).default(DEFAULT_LIMIT),
});
type Selection = z.infer<typeof selection>;

interface Report {
  readonly retried: { runId: string; retriedBy: string }[];
  readonly refused: { runId: string; reason: string }[];
  /** Runs that had a retry already. */
  retriedBefore: number;
  /** Runs that were not asked about, because of `--limit`, an interruption or a failure. */
  left: number;
}

/** Any other failure says nothing about the one run, and would meet the rest too. */
const ABOUT_ONE_RUN: readonly unknown[] = [400, 403, 404, 409];

export function addRetry(program: Command): void {
  addCommand(program, 'retry', 'go on with a run that failed or stopped, or with many')
    .argument('[runId]', 'without it, the options choose the runs')
    .addOption(new Option('--fault <fault>', 'only runs that ended with this fault').choices(fault.options))
    .option('--since <time>', 'only runs that ended since this ISO 8601 date or time')
    .option('--definition <name>', 'only runs of this definition')
    .option('--limit <count>', `how many to retry, oldest first (default ${DEFAULT_LIMIT})`)
    .action(retry);
}

async function retry(runId: string | undefined, { json, ...filters }: JsonOption): Promise<void> {
  if (runId !== undefined && Object.keys(filters).length > 0)
    throw new UserError('Name one run, or choose many with --fault and --since, but not both.');
  if (runId !== undefined) return startAndWatch((client) => client.retryRun(runId), { json });
  const chosen = checked('query', selection, filters);
  if (chosen.fault === undefined && chosen.since === undefined)
    throw new UserError('Name a run, or choose many with --fault or --since.');
  const interrupted = interruption();
  await withWorkers(async ({ client, embedded }) => {
    const { runIds, retriedBefore } = await choose(client, chosen);
    const report: Report = { retried: [], refused: [], retriedBefore, left: runIds.length };
    const started: Summary[] = [];
    try {
      for (const id of runIds) {
        if (interrupted.aborted || started.length === chosen.limit) break;
        started.push(...(await retryOne(client, id, report)));
      }
    } finally {
      if (json) printJson(report);
      else print(...describe(report).map(safeLine));
    }
    if (report.refused.length + report.left > 0) process.exitCode = EXIT.negative;
    if (embedded) await seeThrough(client, started, interrupted);
  });
}

/**
 * All are listed first, so that a retry which fails at once is not retried by the same command. `--since` goes by a run's
 * end, since an outage also ends runs that began days before it.
 */
async function choose(
  client: BelayClient,
  { limit: _limit, since: endedSince, ...filters }: Selection,
): Promise<{ runIds: string[]; retriedBefore: number }> {
  const found: Pick<Summary, 'runId' | 'startedAt'>[] = [];
  let [listed, retriedBefore] = [0, 0];
  for (const status of ['failed', 'stopped'] as const) {
    let cursor: string | undefined;
    do {
      const page = await client.listRuns({ ...filters, endedSince, status, cursor, limit: LIMITS.pageItems });
      listed += page.runs.length;
      if (listed > LIMITS.retriesListed)
        throw new UserError(
          `More than ${LIMITS.retriesListed} runs match. Narrow them with --since or --definition.`,
        );
      for (const { runId, startedAt, retriedBy, parentRunId, forkedFrom, undoOf } of page.runs) {
        if (retriedBy !== undefined) retriedBefore++;
        else if (!(parentRunId ?? forkedFrom ?? undoOf)) found.push({ runId, startedAt });
      }
      cursor = page.nextCursor ?? undefined;
    } while (cursor !== undefined);
  }
  // The turns of a thread are then retried in their order.
  const oldestFirst = found.toSorted((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
  return { runIds: oldestFirst.map(({ runId }) => runId), retriedBefore };
}

async function retryOne(client: BelayClient, runId: string, report: Report): Promise<Summary[]> {
  const answer = await client.retryRun(runId).catch((error: unknown) => {
    if (error instanceof BelayError && ABOUT_ONE_RUN.includes(error.status)) return error.message;
    throw error;
  });
  report.left--;
  if (typeof answer === 'string') report.refused.push({ runId, reason: answer });
  else report.retried.push({ runId, retriedBy: answer.runId });
  return typeof answer === 'string' ? [] : [answer];
}

function describe({ retried, refused, retriedBefore, left }: Report): string[] {
  return [
    ...refused.map(({ runId, reason }) => (reason.includes(runId) ? reason : `Run ${runId}: ${reason}`)),
    `Retried ${count(retried.length, 'run')}; ${refused.length} refused; ${retriedBefore} retried before.`,
    ...(left > 0 ? [`${count(left, 'run')} not asked about yet: run the same command again.`] : []),
  ];
}

/** With no server up, the retries move only while this process does. */
async function seeThrough(
  client: BelayClient,
  runs: readonly Summary[],
  interrupted: AbortSignal,
): Promise<void> {
  if (runs.length > 0) printNote('No server is up, so the retries run here.');
  for (const run of runs) {
    if (interrupted.aborted) return;
    const { status } = await watchRun(client, run, { quiet: true, interrupted });
    if (status === 'completed') continue;
    process.exitCode = EXIT.negative;
    await watchUndoOf(client, run.runId, { quiet: true, interrupted });
  }
}
