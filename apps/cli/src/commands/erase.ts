import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { UserError, type Erasure } from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { EXIT } from '../exit.ts';
import { print, printJson } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { count } from '../views/format.ts';

const POLL_MS = 200;

interface Options extends JsonOption {
  readonly subject?: string;
  readonly run?: string;
  readonly follow?: string;
  readonly reason?: string;
  readonly dryRun?: boolean;
}

export function addErase(program: Command): void {
  addCommand(program, 'erase', "delete a person's runs for good, and leave a receipt of each")
    .option('--subject <value>', 'the person, as privacy.subject names them')
    .option('--run <runId>', 'one run, with its thread and all that came from it')
    .option('--reason <text>', 'is kept, so it must name nobody')
    .option('--dry-run', 'only list the runs')
    .option('--follow <erasureId>', 'wait for an erasure that has begun')
    .action(erase);
}

async function erase({ subject, run: runId, follow, reason, dryRun, json }: Options): Promise<void> {
  if ([subject, runId, follow].filter((it) => it !== undefined).length !== 1)
    throw new UserError('Give one of --subject, --run and --follow.');
  const result = await withLedger(async ({ client }) =>
    toRest(
      client,
      await (follow ? client.readErasure(follow) : client.erase({ subject, runId, reason, dryRun })),
    ),
  );
  if (result.state === 'waiting') process.exitCode = EXIT.negative;
  if (json) printJson(result);
  else print(...describe(result).map(safeLine));
}

async function toRest(client: BelayClient, begun: Erasure): Promise<Erasure> {
  let erasure = begun;
  while (erasure.state === 'running' && erasure.erasureId !== null) {
    await sleep(POLL_MS);
    erasure = await client.readErasure(erasure.erasureId);
  }
  return erasure;
}

function describe({ erasureId, state, runs, waiting, remaining }: Erasure): string[] {
  const found = count(runs.length, 'run');
  if (state === 'dry_run') return [...runs, `This would erase ${found}. Nothing has been changed.`];
  if (state === 'waiting')
    return [
      ...waiting.map(({ runId, reason }) => `${runId}: ${reason}`),
      `The erasure of ${found} waits for that. To follow it: belay erase --follow ${erasureId}`,
    ];
  return [
    `Erased ${found}, in erasure ${erasureId}. Belay cannot reach:`,
    ...remaining.map((it) => `- ${it}`),
  ];
}
