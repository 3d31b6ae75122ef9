import { pin } from '@belay/core/testing';
import { expect, it } from 'vitest';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';

const HOUR_MS = 3_600_000;

async function scheduled(time) {
  const world = await ledgersAt(time);
  const ledger = await world.start();
  const { definition } = pin({ triggers: [{ kind: 'schedule', schedule: '0 9 * * *', intent: 'Go.' }] });
  const bundle = { definitions: [definition], budgets: [], alerts: [] };
  await ledger.definitions.publish({ bundle, actor });
  const days = async () =>
    (await ledger.views.runs({ limit: 100 })).runs.map(({ intentId }) => /\d+-\d+-\d+/.exec(intentId)[0]);
  const fired = (...expected) =>
    eventually(async () => {
      world.pass(100);
      expect((await days()).toSorted()).toEqual(expected);
    });
  return { ...world, ledger, fired };
}

it('fires the times that come after a clock that ran ahead is corrected, and none twice', async () => {
  const { setClock, pass, fired, lines } = await scheduled('2030-01-01T08:00Z');
  pass(HOUR_MS);
  await fired('2030-01-01');
  setClock('2030-01-03T09:30Z');
  await fired('2030-01-01', '2030-01-03');

  setClock('2030-01-02T08:00Z');
  pass(HOUR_MS);
  await fired('2030-01-01', '2030-01-02', '2030-01-03');
  pass(48 * HOUR_MS);
  await fired('2030-01-01', '2030-01-02', '2030-01-03', '2030-01-04');
  expect(lines.filter((line) => line.includes('skips'))).toEqual([
    expect.stringContaining('from 2030-01-02'),
  ]);
});

it('fires a schedule that was published under a clock that ran ahead', async () => {
  const { setClock, pass, fired, lines } = await scheduled('2031-01-01T08:00Z');
  setClock('2030-01-01T08:00Z');
  await eventually(() => expect(lines).toContainEqual(expect.stringContaining('ran ahead')));
  pass(HOUR_MS);
  await fired('2030-01-01');
});
