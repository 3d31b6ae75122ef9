import type { Command } from 'commander';
import type { VersionUsage } from '@belay/contracts';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { printJson } from '../terminal/output.ts';
import { printTable } from '../terminal/table.ts';
import { formatUsd } from '../views/format.ts';

interface Options extends JsonOption {
  readonly definition?: string;
  readonly since?: string;
  readonly daily?: boolean;
}

export function addUsage(program: Command): void {
  addCommand(program, 'usage', 'set runs and cost beside business outcomes, for each definition version')
    .option('--definition <name>', 'only this definition')
    .option('--since <date>', 'from the start of this day, in UTC')
    .option('--daily', 'one row for each day')
    .action(show);
}

async function show({ json, definition, since, daily }: Options): Promise<void> {
  const by = daily ? 'day' : undefined;
  const usage = await withLedger(({ client }) => client.readUsage({ definition, since, by }));
  if (json) return printJson({ usage });
  printTable(
    ['DEFINITION', 'VERSION', ...(daily ? ['DAY'] : []), 'RUNS', 'TOKENS', 'COST', 'OUTCOMES'],
    usage.map(rowOf),
    'No usage.',
  );
}

function rowOf({ definition, definitionVersion, day, runs, tokens, usd, outcomes }: VersionUsage): string[] {
  const statuses = Object.entries(runs).flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : []));
  const gains = outcomes.map(({ name, count, value }) => `${count} ${name}${value ? ` (${value})` : ''}`);
  return [
    definition,
    String(definitionVersion),
    ...(day === undefined ? [] : [day]),
    statuses.join(', ') || '-',
    tokens.toLocaleString('en-US'),
    formatUsd(usd),
    gains.join(', ') || '-',
  ];
}
