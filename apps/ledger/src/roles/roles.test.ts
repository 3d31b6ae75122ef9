import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { LEDGER_API, LEDGER_ROLES, roleOfRequest } from '@belay/contracts';
import { pin } from '@belay/core/testing';
import Database from 'better-sqlite3';
import { expect, it, onTestFinished } from 'vitest';
import { ProjectionFiles } from '../projections/projection-files.ts';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';

const FILES = { runs: ['wakeups.db'], projector: ['projections.db'], relay: [] };

it.each(LEDGER_ROLES)(
  'a ledger with only the role %s is ready, and has only its own requests and files',
  async (role) => {
    const { start, folder } = await ledgersAt('2030-01-01T08:00Z');
    const ledger = await start({ roles: [role] });

    const served = ledger.module.controllers.flatMap(({ prototype }) =>
      Object.getOwnPropertyNames(prototype),
    );
    expect(served.filter((name) => name !== 'constructor').toSorted()).toEqual(
      Object.keys(LEDGER_API)
        .filter((name) => roleOfRequest(name) === role)
        .toSorted(),
    );
    expect(readdirSync(folder).filter((name) => /^(?!events).*\.db$/.test(name))).toEqual(FILES[role]);
    await eventually(async () => expect(await ledger.problems()).toEqual([]));
  },
);

it('fires a schedule and a time-out while the file of the lists is locked', async () => {
  const { start, folder, pass, store } = await ledgersAt('2030-01-01T08:59Z');
  const ledger = await start();
  const other = new Database(join(folder, 'projections.db')).exec('BEGIN IMMEDIATE');
  onTestFinished(() => void other.close());
  const { definition } = pin({ triggers: [{ kind: 'schedule', schedule: '0 9 * * *', intent: 'Go.' }] });
  await ledger.definitions.publish({ bundle: { definitions: [definition], budgets: [], alerts: [] }, actor });

  await eventually(async () => {
    pass(60_000);
    expect((await store.readAll({ types: ['run_ended'], limit: 1 })).records).toHaveLength(1);
  });
});

it('shows and rebuilds the lists and the wake-ups as one', async () => {
  const { start } = await ledgersAt('2030-01-01T08:00Z');
  const files = (await start()).get(ProjectionFiles);
  const both = expect.arrayContaining(['runs', 'wakeups']);

  expect((await files.status()).map(({ name }) => name)).toEqual(both);
  expect((await files.startRebuild({ name: 'wakeups' })).projections).toEqual(['wakeups']);
  const { rebuildId } = await files.startRebuild({});
  await eventually(async () =>
    expect(await files.readRebuild({ rebuildId })).toMatchObject({ state: 'done', projections: both }),
  );
});
