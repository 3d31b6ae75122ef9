import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { startPostgres, urlOfAll, type TestPostgres } from '../../../../test/support/postgres.ts';
import { describeWithPostgres } from '../../../../test/support/with-postgres.ts';
import { StoreUnavailableError, UnknownPositionError, type EventStore } from '../event-store.ts';
import { eventually, opened } from '../testing/postgres.ts';
import { readFeed, record, texts } from '../testing/records.ts';
import { openPostgresStore } from './open.ts';

const SHORT_DEADLINE = '&deadline=2000';

async function stopping<Server extends { stop(): Promise<void> }>(starting: Promise<Server>) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

/** Eight writers who resend until they are answered, and a reader of the feed. `finish` checks what each was told. */
function startLoad(store: EventStore) {
  const acknowledged: string[] = [];
  const seen: string[] = [];
  let isRunning = true;
  const writing = Array.from({ length: 8 }, async (_, writer) => {
    for (let n = 0, more = true; more; n += 1, more = isRunning) {
      const batch = [record([writer, n])];
      expect(await eventually(() => store.append(`run-${writer}`, n - 1, batch))).toBe('appended');
      acknowledged.push(...texts(batch));
    }
  });
  let after: string | undefined;
  const follow = async () => {
    const { records, position } = await eventually(() => readFeed(store, { after }));
    seen.push(...texts(records));
    after = position;
  };
  const following = (async () => {
    for (let more = true; more; more = isRunning) await follow();
  })();
  async function progress() {
    const before = acknowledged.length;
    await eventually(() => expect(acknowledged.length).toBeGreaterThan(before + 100));
  }
  async function finish() {
    await progress();
    isRunning = false;
    await Promise.all([...writing, following]);
    await follow();
    expect(seen).toEqual(texts((await readFeed(store)).records));
    expect(seen.toSorted()).toEqual(acknowledged.toSorted());
  }
  return { progress, finish };
}

/** Passes everything on, except the last message of a request that holds `word`: the one that would end a transaction. */
async function cuttingOffAt(word: string, { host, port, url }: TestPostgres) {
  const SYNC_BYTES = 5;
  const proxy = createServer((client) => {
    const server = connect(port, host).on('error', () => {});
    onTestFinished(() => void server.destroy());
    server.pipe(client.on('error', () => {}));
    client.on('data', (bytes) => server.write(bytes.includes(word) ? bytes.subarray(0, -SYNC_BYTES) : bytes));
  }).listen(0, host);
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  return url.replace(`:${port}/`, `:${proxy.address().port}/`);
}

describeWithPostgres('PostgreSQL that fails', () => {
  it('loses no acknowledged append to a kill, even with synchronous_commit off on the server', async () => {
    const postgres = await stopping(
      startPostgres({ config: 'synchronous_commit = off\nwal_writer_delay = 10s' }),
    );
    const load = startLoad(await opened(postgres.url));
    for (let kills = 0; kills < 2; kills += 1) {
      await load.progress();
      await postgres.restart();
    }
    await load.finish();
  });

  it('follows a synchronous standby that is promoted, and loses nothing', async () => {
    const primary = await stopping(startPostgres());
    const standby = await stopping(primary.startStandby());
    await expect(openPostgresStore(standby.url)).rejects.toThrow('is a standby');
    const load = startLoad(await opened(urlOfAll(standby, primary)));
    await load.progress();
    await primary.kill();
    await standby.promote();
    await load.finish();
  });

  it('leaves a primary that still answers once its standby has been promoted', async () => {
    const primary = await stopping(startPostgres());
    const standby = await stopping(primary.startStandby());
    const store = await opened(urlOfAll(primary, standby) + SHORT_DEADLINE);
    await store.append('run-a', -1, [record(0)]);
    await standby.promote();
    const batch = [record(1)];
    await expect(store.append('run-a', 0, batch)).rejects.toThrow('did not answer within 2000 ms');
    expect(await eventually(() => store.append('run-a', 0, batch))).toBe('appended');
    expect(await (await opened(standby.url)).read('run-a', 0, 9)).toEqual(['0', '1']);
  });

  it('acknowledges neither an append nor its resend until the standby has it', async () => {
    const primary = await stopping(startPostgres({ config: 'client_min_messages = error' }));
    const standby = await stopping(primary.startStandby());
    const [store, other] = [await opened(primary.url), await opened(primary.url + SHORT_DEADLINE)];
    await standby.kill();
    const batch = [record(0)];
    const cancelled = store.append('run-a', -1, batch).catch((error) => error);
    const cancel = `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`;
    await eventually(async () => expect(await primary.sql(cancel)).toHaveLength(1));
    expect(String(await cancelled)).toContain('no synchronous standby has confirmed');
    expect(await primary.sql('SELECT json FROM belay.records')).toEqual([{ json: '0' }]);
    await expect(other.append('run-a', -1, batch)).rejects.toThrow('did not answer');
    await standby.restart();
    expect(await eventually(() => store.append('run-a', -1, batch))).toBe('appended');
  });

  it('knows no position that a promoted standby never got, even once it has as many records', async () => {
    const primary = await stopping(startPostgres());
    const standby = await stopping(primary.startStandby({ synchronous: false }));
    await standby.kill();
    const store = await opened(primary.url);
    await store.append('run-a', -1, [record('lost')]);
    const { position: after } = await readFeed(store);
    await primary.kill();
    await standby.restart();
    await standby.promote();
    const promoted = await opened(standby.url);
    await promoted.append('run-b', -1, [record(0), record(1)]);
    await expect(readFeed(promoted, { after })).rejects.toThrow(UnknownPositionError);
  });

  it('makes nobody wait for a client that is cut off in the middle of an append', async () => {
    const postgres = await stopping(startPostgres());
    const cutOff = await opened((await cuttingOffAt('run-cut', postgres)) + SHORT_DEADLINE);
    const store = await opened(postgres.url);
    const batch = [record(0)];
    await expect(cutOff.append('run-cut', -1, batch)).rejects.toThrow('did not answer');
    expect(await store.append('run-cut', 0, [record(1)])).toBe('appended');
    expect(await store.append('run-cut', -1, batch)).toBe('appended');
    expect(await store.read('run-cut', 0, 9)).toEqual(['0', '1']);
  });

  it('fails every call while the server is frozen, closes, and goes on when it thaws', async () => {
    const postgres = await stopping(startPostgres());
    const [store, closing] = [await opened(postgres.url + SHORT_DEADLINE), await opened(postgres.url)];
    await eventually(() => [store, closing].map((each) => expect(each.quietSpell()).toBeDefined()));
    postgres.signal('SIGSTOP');
    const batch = [record(0)];
    const reads = Array.from({ length: 200 }, () => store.read('run-a', 0, 1));
    const calls = [store.append('run-a', -1, batch), readFeed(store), ...reads];
    const errors = await Promise.all(calls.map((call) => call.catch((error) => error)));
    expect(errors.filter((error) => !(error instanceof StoreUnavailableError))).toEqual([]);
    expect(store.quietSpell()).toBeUndefined();
    await closing.close();
    postgres.signal('SIGCONT');
    expect(await eventually(() => store.append('run-a', -1, batch))).toBe('appended');
    expect(await store.read('run-a', 0, 9)).toEqual(['0']);
  });
});
