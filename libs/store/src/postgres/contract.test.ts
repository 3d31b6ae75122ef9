import { afterAll, beforeAll } from 'vitest';
import { startPgBouncer } from '../../../../test/support/pgbouncer.ts';
import { startPostgres } from '../../../../test/support/postgres.ts';
import { describeWithPostgres } from '../../../../test/support/with-postgres.ts';
import { describeEventStore } from '../testing/event-store-contract.ts';
import { openPostgresStore } from './open.ts';

const fixtureAt = async (url: string) => ({ open: () => openPostgresStore(url), dispose: async () => {} });

describeWithPostgres('A real server', () => {
  let postgres;
  // Defaults that a server shared with other applications may have, and that must not matter.
  const config = `default_transaction_isolation = serializable\nsearch_path = ''\nDateStyle = German`;
  beforeAll(async () => void (postgres = await startPostgres({ config })));
  afterAll(() => postgres.stop());

  describeEventStore('PostgreSQL', () => fixtureAt(postgres.freshUrl()));

  describeWithPostgres(
    'behind PgBouncer in transaction mode',
    () => {
      let bouncer;
      beforeAll(async () => void (bouncer = await startPgBouncer(postgres)));
      afterAll(() => bouncer.stop());

      describeEventStore('PostgreSQL', () => fixtureAt(bouncer.freshUrl()));
    },
    ['pgbouncer'],
  );
});
