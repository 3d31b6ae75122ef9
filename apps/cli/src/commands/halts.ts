import { Option, type Command } from 'commander';
import { haltRequest, UserError, type Halt, type HaltRequest, type HaltTarget } from '@belay/contracts';
import { BelayError } from '@belay/sdk';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { NegativeResult } from '../exit.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { formatTime } from '../views/format.ts';

type HaltOptions = JsonOption & HaltRequest & { readonly list?: boolean };
type ResumeOptions = JsonOption & HaltTarget & { readonly all?: boolean };

export function addHalts(program: Command): void {
  addCommand(program, 'halt', 'park the runs of a tool, a definition or, with neither, everything')
    .option('--definition <name>', 'halt this definition')
    .option('--tool <name>', 'halt this tool')
    .option('--reason <text>', 'why, for the log')
    .option('--force', 'halt a name that nothing published has')
    .addOption(
      new Option('--list', 'list the halts in force').conflicts(['definition', 'tool', 'reason', 'force']),
    )
    .action(({ list, ...options }: HaltOptions) => (list ? listHalts(options) : halt(options)));
  addCommand(program, 'halts', 'list the halts in force').action(listHalts);
  addCommand(program, 'resume', 'lift a halt: by its id, or named as it was to `belay halt`')
    .argument('[haltId]')
    .option('--definition <name>', 'lift the halt on this definition')
    .option('--tool <name>', 'lift the halt on this tool')
    .addOption(new Option('--all', 'lift every halt').conflicts(['definition', 'tool']))
    .action(resume);
}

async function halt({ json, ...options }: JsonOption & HaltRequest): Promise<void> {
  const request = checked('halt', haltRequest, options);
  const placed = await withLedger(({ client }) => client.placeHalt(request));
  if (json) printJson(placed);
  else print(safeLine(`Halted ${nameOf(placed)}. Lift it with \`belay resume ${placed.haltId}\`.`));
}

async function listHalts({ json }: JsonOption): Promise<void> {
  const halts = await withLedger(({ client }) => client.listHalts());
  if (json) return printJson({ halts });
  const rows = halts.map((it) => [it.haltId, nameOf(it), formatTime(it.at), it.by, it.reason ?? '']);
  printTable(['HALT', 'ON', 'SINCE', 'BY', 'REASON'], rows, 'No halts.');
}

async function resume(haltId: string | undefined, { json, all, ...target }: ResumeOptions): Promise<void> {
  if (haltId !== undefined && (all || Object.keys(target).length > 0)) {
    throw new UserError('Name a halt by its id or with options, not both.');
  }
  const isMeant = (it: Halt): boolean =>
    all ?? (it.definition === target.definition && it.tool === target.tool);
  await withLedger(async ({ client, embedded }) => {
    const inForce = await client.listHalts();
    const ids = haltId === undefined ? inForce.filter(isMeant).map((it) => it.haltId) : [haltId];
    if (ids.length === 0) throw nothingToLift(target, inForce);
    const halts: Halt[] = [];
    let refusal: BelayError | undefined;
    for (const id of ids) {
      try {
        halts.push(await client.liftHalt(id));
      } catch (error) {
        // A confined key sees the halts on every definition, which it may not lift. It still lifts its own.
        if (!(error instanceof BelayError) || error.status !== 403) throw error;
        refusal = error;
      }
    }
    if (refusal && halts.length === 0) throw refusal;

    if (json) printJson({ halts });
    else print(...halts.map((it) => safeLine(`Lifted the halt on ${nameOf(it)}.`)));
    const left = inForce.filter((it) => !halts.some((lifted) => lifted.haltId === it.haltId));
    if (left.length > 0) printNote(safeLine(`Still halted: ${left.map(nameOf).join(', ')}.`));
    if (embedded) printNote('No server is up, so parked runs go on when `belay serve` starts.');
  });
}

function nothingToLift(target: HaltTarget, inForce: readonly Halt[]): NegativeResult {
  if (inForce.length === 0) return new NegativeResult('No halt is in force.');
  const others = inForce.map((it) => `${nameOf(it)} (${it.haltId})`).join(', ');
  return new NegativeResult(`There is no halt on ${nameOf(target)}, only on ${others}.`);
}

function nameOf({ definition, tool }: HaltTarget): string {
  if (tool === undefined) return definition === undefined ? 'everything' : `the definition ${definition}`;
  return definition === undefined ? `the tool ${tool}` : `the tool ${tool} in ${definition}`;
}
