import { execFileSync } from 'node:child_process';
import { expect, it, onTestFinished } from 'vitest';
import { startPgBouncer } from '../../../../test/support/pgbouncer.ts';
import { postgresProgram } from '../../../../test/support/postgres.ts';
import { describeWithPostgres } from '../../../../test/support/with-postgres.ts';
import { LostStreamError, UnknownPositionError } from '../event-store.ts';
import { eventually, opened, schemaOf, sharedPostgres } from '../testing/postgres.ts';
import { readFeed, record, texts } from '../testing/records.ts';

const [WRITERS, APPENDS] = [32, 10];

describeWithPostgres("PostgreSQL's feed", () => {
  const postgres = sharedPostgres();

  /** Each writer is a client of its own. Gives what was written but never shown to a reader who followed the feed. */
  async function missedWithLateCommits(url: string) {
    const schema = schemaOf(url);
    const reader = await opened(url);
    // A deferred trigger runs as a transaction commits, long after its rows were given their positions.
    await postgres.sql(`
      CREATE FUNCTION ${schema}.hold_back() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF random() < 0.2 THEN PERFORM pg_sleep(random() * 0.05); END IF; RETURN NULL; END $$;
      CREATE CONSTRAINT TRIGGER hold_back AFTER INSERT ON ${schema}.records INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION ${schema}.hold_back()`);
    const writers = await Promise.all(Array.from({ length: WRITERS }, () => opened(url)));
    let isWriting = true;
    const writing = Promise.all(
      writers.map(async (store, writer) => {
        for (let n = 0; n < APPENDS; n += 1)
          await store.append(`run-${writer}`, n - 1, [record([writer, n])]);
      }),
    ).finally(() => (isWriting = false));
    const seen: string[] = [];
    for (let after, isLast = false; !isLast;) {
      isLast = !isWriting;
      const { records, position } = await readFeed(reader, { after });
      seen.push(...texts(records));
      after = position;
    }
    await writing;
    const written = texts((await readFeed(reader)).records);
    expect(written).toHaveLength(WRITERS * APPENDS);
    expect(seen).toEqual(written.filter((json) => seen.includes(json)));
    return written.filter((json) => !seen.includes(json));
  }

  it('shows a reader every record of 32 writers whose commits are held back at random', async () => {
    expect(await missedWithLateCommits(postgres.freshUrl())).toEqual([]);
  });

  it('would miss some if positions came from a sequence, and writers did not take turns', async () => {
    const url = postgres.freshUrl();
    const schema = schemaOf(url);
    await opened(url);
    const [{ source }] = await postgres.sql(
      `SELECT pg_get_functiondef('${schema}.append'::regproc) AS source`,
    );
    const naive = source.replace(' FOR UPDATE', '').replace('latest + n', `nextval('${schema}.positions')`);
    await postgres.sql(`CREATE SEQUENCE ${schema}.positions; ${naive}`);
    expect(await missedWithLateCommits(url)).not.toEqual([]);
  });

  it('commits the appends that arrive together in one transaction', async () => {
    const url = postgres.freshUrl();
    const store = await opened(url);
    await Promise.all(Array.from({ length: 50 }, (_, n) => store.append(`run-${n}`, -1, [record(n)])));
    const transactions = await postgres.sql(`SELECT DISTINCT xmin::text FROM ${schemaOf(url)}.records`);
    expect(transactions).toHaveLength(1);
  });

  it('is not held back by a long transaction of another application', async () => {
    const store = await opened(postgres.freshUrl());
    const sleeping = postgres.sql('SELECT pg_current_xact_id(), pg_sleep(60)').catch(() => {});
    const asleep = `FROM pg_stat_activity WHERE wait_event = 'PgSleep'`;
    await eventually(async () => expect(await postgres.sql(`SELECT ${asleep}`)).toHaveLength(1));
    await store.append('run-a', -1, [record(0)]);
    expect(texts((await readFeed(store)).records)).toEqual(['0']);
    await postgres.sql(`SELECT pg_cancel_backend(pid) ${asleep}`);
    await sleeping;
  });

  it.each([{}, { headsOnly: true }])('bounds the bytes of a page, with %o', async (query) => {
    const store = await opened(postgres.freshUrl());
    for (let n = 0; n < 20; n += 1) await store.append(`run-${n}`, -1, [record('x'.repeat(250_000))]);
    expect((await readFeed(store, query)).pages.map((page) => page.length)).toEqual([17, 3]);
  });

  it('goes on from a position after a dump is restored, but from none that came after the dump', async () => {
    const url = postgres.freshUrl();
    const store = await opened(url);
    await store.append('run-a', -1, [record(0)]);
    const before = (await readFeed(store)).position;
    const dump = execFileSync(postgresProgram('pg_dump'), ['-n', schemaOf(url), postgres.url]);
    const lost = record('lost');
    await store.append('run-a', 0, [lost]);
    const after = (await readFeed(store)).position;

    await postgres.sql('CREATE DATABASE restored');
    const moved = (each: string) => each.replace('/postgres?', '/restored?');
    execFileSync(postgresProgram('psql'), ['-v', 'ON_ERROR_STOP=1', moved(postgres.url)], { input: dump });
    const restored = await opened(moved(url));
    await expect(readFeed(restored, { after })).rejects.toThrow(UnknownPositionError);
    await restored.append('run-b', -1, [record(1), record(2)]);
    await expect(readFeed(restored, { after })).rejects.toThrow(UnknownPositionError);
    expect(texts((await readFeed(restored, { after: before })).records)).toEqual(['1', '2']);
  });

  it.each(['1', '0@', 'C:1/P:1', "1@'; --"])(
    "knows no position %s, which is another store's",
    async (after) => {
      const store = await opened(postgres.freshUrl());
      await store.append('run-a', -1, [record(0), record(1)]);
      await expect(readFeed(store, { after })).rejects.toThrow(UnknownPositionError);
    },
  );

  it('passes over deleted rows, and never takes their stream for a new one', async () => {
    const url = postgres.freshUrl();
    const store = await opened(url);
    await store.append('run-a', -1, [record(0), record(1)]);
    const { position } = await readFeed(store);
    await store.append('run-b', -1, [record(2), record(3)]);
    await postgres.sql(`DELETE FROM ${schemaOf(url)}.records WHERE position <= 3`);
    expect(texts((await readFeed(store, { after: position })).records)).toEqual(['3']);
    for (const [stream, from] of [
      ['run-a', 0],
      ['run-a', 2],
      ['run-b', 0],
    ])
      await expect(store.read(stream, from, 9)).rejects.toThrow(LostStreamError);
    expect(await store.append('run-a', -1, [record(4)])).toBe('conflict');
  });

  it("tells of another client's commit, and of none in another store or while it could not hear", async () => {
    const url = postgres.freshUrl();
    const [listening, writing, stranger] = await Promise.all(
      [url, url, postgres.freshUrl()].map((each) => opened(each)),
    );
    const spell = (isWanted: (each: number) => boolean) =>
      eventually(() => {
        const now = listening.quietSpell();
        expect(now !== undefined && isWanted(now)).toBe(true);
        return now;
      });
    const first = await spell(() => true);
    await stranger.append('run-a', -1, [record(0)]);
    await writing.append('run-a', -1, [record(0)]);
    expect(await spell((each) => each !== first)).toBe(first + 1);
    await postgres.sql(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'belay'`,
    );
    await spell((each) => each !== first + 1);
  });

  describeWithPostgres(
    'behind PgBouncer',
    () => {
      it('claims no quiet, since it would not be told of commits', async () => {
        const bouncer = await startPgBouncer(postgres);
        onTestFinished(() => bouncer.stop());
        const store = await opened(bouncer.freshUrl());
        for (let n = 0; n < 30; n += 1) {
          expect(store.quietSpell()).toBeUndefined();
          await store.append('run-a', n - 1, [record(n)]);
        }
      });
    },
    ['pgbouncer'],
  );
});
