import { Option, type Command } from 'commander';
import { fault, runQuery, runStatus, shorten, type RunEvent, type Summary } from '@belay/contracts';
import { BelayError, type BelayClient } from '@belay/sdk';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { EXIT, NegativeResult } from '../exit.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine, safeText } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { formatTime, formatUsd } from '../views/format.ts';
import { formatReceipt } from '../views/receipt.ts';
import { formatEvent, formatHeading, formatStanding } from '../views/trajectory.ts';
import { whole } from '../watch/run-log.ts';
import { hintsFor } from '../watch/watch-run.ts';

const TITLE_LENGTH = 48;
const OUTCOME_LENGTH = 2000;

export function addRuns(program: Command): void {
  addCommand(program, 'runs', 'list runs, newest first')
    .option('--search <words>', 'only runs that hold all of these words')
    .option('--definition <name>', 'only runs of this definition')
    .option('--definition-version <number>', 'only runs of this version')
    .addOption(new Option('--status <status>', 'only runs in this status').choices(runStatus.options))
    .addOption(new Option('--fault <fault>', 'only runs that ended with this fault').choices(fault.options))
    .option('--thread <name>', 'only runs of this thread')
    .option('--intent-id <id>', 'only the runs with this intent id')
    .option('--requester <name>', 'only runs that this API key started')
    .option('--tool <name>', 'only runs that called this tool, or tried to')
    .option('--denied', 'only runs in which the guard denied a call')
    .option('--outcome <name>', 'only runs with a business outcome of this name')
    .option('--since <time>', 'only runs started since this ISO 8601 date or time')
    .option('--until <time>', 'only runs started by then; a date includes its whole day, in UTC')
    .option('--ended-since <time>', 'only runs that ended since then')
    .option('--limit <count>', 'how many to list (default 50)')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(list);
  addCommand(program, 'show', "print a run's trajectory")
    .argument('<runId>')
    .option('--full', 'print long values whole')
    .action(show);
  addCommand(program, 'cancel', 'end a run, and abort its running tools')
    .argument('<runId>')
    .option('--reason <text>', 'why, for the log')
    .action(cancel);
}

interface ListOptions extends JsonOption {
  readonly search?: string;
  /** `--version` is the program's own. */
  readonly definitionVersion?: string;
}

async function list({ json, search, definitionVersion, ...filters }: ListOptions): Promise<void> {
  const query = checked('query', runQuery, { ...filters, q: search, version: definitionVersion });
  const page = await withLedger(({ client }) => client.listRuns(query));
  if (json) return printJson(page);
  printTable(
    ['RUN', 'DEFINITION', 'STATUS', 'STARTED', 'TOKENS', 'COST', 'INTENT'],
    page.runs.map(rowOf),
    'No runs.',
  );
  if (page.nextCursor !== null)
    printNote(`${page.total} runs match. There are more: add --cursor ${safeLine(page.nextCursor)}`);
}

function statusOf({ status, blockedBy, waitingFor, waits }: Summary): string {
  if (blockedBy) return `${status} (blocked by ${blockedBy.kind})`;
  if (status !== 'waiting' || waitingFor === null) return status;
  if (waitingFor === 'halt') return `${status} (on a halt)`;
  return `${status} (for ${waits?.find(({ event }) => event)?.event ?? waitingFor})`;
}

/** A child run has a row of its own, so its cost is left out of its parent's. */
function rowOf(run: Summary): string[] {
  const { runId, definition, parentRunId, startedAt, title } = run;
  const { tokens, usd } = run.own ?? run;
  const cost = usd === null ? '-' : formatUsd(usd);
  return [
    runId,
    parentRunId === null ? definition : `${definition} (child)`,
    statusOf(run),
    formatTime(startedAt),
    String(tokens),
    cost,
    shorten(title, TITLE_LENGTH),
  ];
}

async function show(runId: string, { json, full = false }: JsonOption & { full?: boolean }): Promise<void> {
  const run = await withLedger(async ({ client }) => {
    const stored = await client.readRun(runId).catch((error: unknown) => {
      if (error instanceof BelayError && error.status === 410) return client.readReceipt(runId);
      throw error;
    });
    return full && 'events' in stored ? { ...stored, events: await allWhole(client, stored.events) } : stored;
  });
  if (!('events' in run)) process.exitCode = EXIT.negative;
  if (json) return printJson(run);
  if (!('events' in run)) return print(...formatReceipt(run));
  print(formatHeading(run), '');
  for (const event of run.events) print(formatEvent(event, run.startedAt, full));
  const outcome = run.events.find((event) => event.type === 'run_ended')?.outcome;
  if (outcome) print('', safeText(full ? outcome : shorten(outcome, OUTCOME_LENGTH)));
  print('', formatStanding(run), ...hintsFor(run));
}

async function allWhole(client: BelayClient, events: readonly RunEvent[]): Promise<RunEvent[]> {
  const restored: RunEvent[] = [];
  for (const event of events) restored.push(await whole(client, event));
  return restored;
}

async function cancel(runId: string, { json, reason }: JsonOption & { reason?: string }): Promise<void> {
  const { pending, run } = await withLedger(async ({ client }) => ({
    // A key may cancel its own run without the scope to read it.
    pending: (await client.readRun(runId).catch(() => undefined))?.pending,
    run: await client.cancelRun(runId, reason),
  }));
  if (json) printJson(run);
  if (pending) return json ? undefined : print(safeLine(`Run ${runId} has no pending calls any more.`));
  if (run.status !== 'cancelled')
    throw new NegativeResult(`Run ${runId} had already ended as ${run.status}.`);
  if (!json)
    print(safeLine(`Run ${runId} is cancelled.`), ...run.unmet.map((item) => `unmet: ${safeLine(item)}`));
}
