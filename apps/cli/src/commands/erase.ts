import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { UserError, type Erasure } from '@belay/contracts';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger, type Connection } from '../connection.ts';
import { EXIT, NegativeResult } from '../exit.ts';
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
    .option('--reason <text>', 'why; it is kept for ever, so it must name nobody')
    .option('--dry-run', 'only list the runs')
    .option('--follow <erasureId>', 'wait for an erasure that has begun')
    .action(erase);
}

async function erase({ subject, run: runId, follow, reason, dryRun, json }: Options): Promise<void> {
  if ([subject, runId, follow].filter((it) => it !== undefined).length !== 1)
    throw new UserError('Give one of --subject, --run and --follow.');
  const result = await withLedger(async (connection) => {
    const { client } = connection;
    const begun = follow ? client.readErasure(follow) : client.erase({ subject, runId, reason, dryRun });
    return toRest(connection, await begun);
  });
  if (result.state === 'waiting') process.exitCode = EXIT.negative;
  if (json) printJson(result);
  else print(...describe(result).map(safeLine));
}

async function toRest({ client, embedded }: Connection, begun: Erasure): Promise<Erasure> {
  let erasure = begun;
  while (erasure.state === 'running' && erasure.erasureId !== null) {
    const { erasureId, runs } = erasure;
    const open = embedded ? (await client.listRuns({ status: 'running', limit: 1000 })).runs : [];
    if (open.some(({ undoOf }) => undoOf !== undefined && runs.includes(undoOf)))
      throw new NegativeResult(
        `An undo must end first, and no server is up. Start belay serve, and then: belay erase --follow ${erasureId}`,
      );
    await sleep(POLL_MS);
    erasure = await client.readErasure(erasureId);
  }
  return erasure;
}

function describe({ erasureId, state, runs, waiting, remaining }: Erasure): string[] {
  const found = count(runs.length, 'run');
  const reasons = waiting.map(({ runId, reason }) => `${runId}: ${reason}`);
  if (state === 'dry_run') {
    const kept = waiting.length > 0 ? `, ${waiting.length} of them only once no legal hold keeps them` : '';
    return [...runs, ...reasons, `This would erase ${found}${kept}. Nothing has been changed.`];
  }
  if (state === 'waiting')
    return [
      ...reasons,
      `The erasure of ${found} waits for that. To follow it: belay erase --follow ${erasureId}`,
    ];
  return [
    `Erased ${found}, in erasure ${erasureId}. Belay cannot reach:`,
    ...remaining.map((it) => `- ${it}`),
  ];
}
