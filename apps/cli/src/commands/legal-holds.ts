import type { Command } from 'commander';
import { legalHoldRequest, UserError, type LegalHold, type LegalHoldRequest } from '@belay/contracts';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { print, printJson } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { count, formatTime } from '../views/format.ts';

interface Options extends JsonOption {
  readonly subject?: string;
  readonly run?: string;
  readonly reason?: string;
  readonly list?: true;
  readonly release?: string;
}

export function addLegalHolds(program: Command): void {
  addCommand(program, 'hold', 'place a legal hold, which keeps runs from erasure and retention')
    .option('--subject <value>', "a person's runs, also those to come")
    .option('--run <runId>', 'one run, with its thread and all that comes from it')
    .option('--reason <text>', 'why; it is kept for ever, so it must name nobody')
    .option('--list', 'list the legal holds')
    .option('--release <legalHoldId>', 'release one, so that the erasures which wait for it go on')
    .action(hold);
}

function hold({ subject, run: runId, reason, list, release, json }: Options): Promise<void> {
  if ([subject, runId, list, release].filter((it) => it !== undefined).length !== 1)
    throw new UserError('Give one of --subject, --run, --list and --release.');
  if (reason !== undefined && (subject ?? runId) === undefined)
    throw new UserError('--reason goes with --subject or --run.');
  if (list) return listLegalHolds(json);
  if (release !== undefined) return releaseLegalHold(release, json);
  return placeLegalHold(checked('legal hold', legalHoldRequest, { subject, runId, reason }), json);
}

async function placeLegalHold(request: LegalHoldRequest, json: JsonOption['json']): Promise<void> {
  const placed = await withLedger(({ client }) => client.placeLegalHold(request));
  if (json) return printJson(placed);
  const { legalHoldId, runs } = placed;
  print(
    `The legal hold keeps ${count(runs.length, 'run')} so far. To end it: belay hold --release ${legalHoldId}`,
  );
}

async function releaseLegalHold(legalHoldId: string, json: JsonOption['json']): Promise<void> {
  const released = await withLedger(({ client }) => client.releaseLegalHold(legalHoldId));
  if (json) printJson(released);
  else
    print(safeLine(`Released ${legalHoldId}. Erasure and retention now reach the runs that only it kept.`));
}

async function listLegalHolds(json: JsonOption['json']): Promise<void> {
  const legalHolds = await withLedger(({ client }) => client.listLegalHolds());
  if (json) return printJson({ legalHolds });
  printTable(
    ['LEGAL HOLD', 'ON', 'SINCE', 'BY', 'RELEASED', 'REASON'],
    legalHolds.map(rowOf),
    'No legal holds.',
  );
}

function rowOf({ legalHoldId, runId, subject, at, by, released, reason = '' }: LegalHold): string[] {
  const target = runId ? `run ${runId}` : subject ? `subject ${subject}` : 'a subject';
  const end = released ? `${formatTime(released.at)} by ${released.by}` : '';
  return [legalHoldId, target, formatTime(at), by, end, reason];
}
