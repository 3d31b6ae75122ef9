import type { Command } from 'commander';
import {
  FINDINGS,
  formatInterval,
  formatMeasured,
  measureName,
  UserError,
  type Estimate,
  type Rollout,
} from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { print, printJson } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { count, formatTime } from '../views/format.ts';

type RollbackOptions = JsonOption & { readonly reason?: string };

const REASON = ['--reason <text>', 'why, for the log and the alert'] as const;
const WHICH = ['[agent]', 'needed only while several rollouts are running'] as const;

export function addRollouts(program: Command): void {
  const group = program.command('rollout').description('follow and end what `publish --traffic` began');
  addCommand(group, 'status', 'compare the two sides of each rollout').argument('[agent]').action(status);
  addCommand(group, 'promote', 'give the new version every new run')
    .argument(...WHICH)
    .action(promote);
  addCommand(group, 'rollback', 'take the new version out of service')
    .argument(...WHICH)
    .option(...REASON)
    .action((agent: string | undefined, options: RollbackOptions) =>
      rollBack((client) => running(client, agent), options),
    );
  addCommand(program, 'rollback', "go back to an agent's previous version, with or without a rollout")
    .argument('<agent>')
    .option(...REASON)
    .action((agent: string, options: RollbackOptions) =>
      rollBack((client) => newest(client, agent), options),
    );
}

async function status(agent: string | undefined, { json }: JsonOption): Promise<void> {
  const rollouts = await withLedger(({ client }) => rolloutsOf(client, agent));
  if (json) return printJson({ rollouts });
  if (rollouts.length === 0) print('There has been no rollout; `belay publish --traffic 10` starts one.');
  for (const [index, rollout] of rollouts.entries()) {
    if (index > 0) print('');
    print(safeLine(headline(rollout)));
    const rows = rollout.measures.map(({ watched, baseline, candidate, finding }) => {
      const cell = (side: Estimate): string =>
        side.threads === 0
          ? 'no threads yet'
          : `${formatMeasured(watched, side.value)} (${formatInterval(watched, side)}), ${count(side.threads, 'thread')}`;
      return [measureName(watched), cell(baseline), cell(candidate), FINDINGS[finding]];
    });
    const columns = ['MEASURE', `VERSION ${rollout.baseline}`, `VERSION ${rollout.version}`, 'FINDING'];
    if (rows.length > 0) printTable(columns, rows, '');
  }
}

function headline({ name, version, traffic, startedAt, state, endedBy, reason }: Rollout): string {
  const what = {
    running: `gets ${traffic}% of new threads. The rollout began at ${formatTime(startedAt)}.`,
    promoted: `was promoted by ${endedBy}.`,
    rolled_back: `was rolled back by ${endedBy}. ${reason ?? ''}`.trim(),
    ended: 'gave way to a later change.',
  };
  return `Version ${version} of ${name} ${what[state]}`;
}

async function promote(agent: string | undefined, { json }: JsonOption): Promise<void> {
  const live = await withLedger(async ({ client }) => {
    const { name, version } = await running(client, agent);
    return client.promoteVersion(name, version);
  });
  if (json) printJson(live);
  else print(`Promoted version ${live.version} of ${live.name}, which now gets every new run.`);
}

async function rollBack(
  choose: (client: BelayClient) => Promise<{ name: string; version: number }>,
  { json, reason }: RollbackOptions,
): Promise<void> {
  await withLedger(async ({ client }) => {
    const { name, version } = await choose(client);
    const live = await client.rollBackVersion(name, { version, reason });
    if (json) printJson(live);
    else print(`Rolled back version ${version} of ${name}. Version ${live.version} gets every new run.`);
  });
}

/** Reading the definition first names the mistake in a misspelt name. */
async function rolloutsOf(client: BelayClient, agent: string | undefined): Promise<Rollout[]> {
  if (agent !== undefined) await client.readDefinition(agent);
  return client.listRollouts(agent);
}

async function running(client: BelayClient, agent: string | undefined): Promise<Rollout> {
  const all = await rolloutsOf(client, agent);
  const [only, ...more] = all.filter(({ state }) => state === 'running');
  if (only === undefined) throw new UserError(['No rollout is running.', ...all.map(headline)].join(' '));
  if (more.length === 0) return only;
  throw new UserError(`Name one of the agents: ${[only, ...more].map(({ name }) => name).join(', ')}.`);
}

async function newest(client: BelayClient, name: string): Promise<{ name: string; version: number }> {
  const { version } = await client.readDefinition(name);
  const info = (await client.listDefinitions()).find((it) => it.name === name);
  return { name, version: info?.candidate?.version ?? version };
}
