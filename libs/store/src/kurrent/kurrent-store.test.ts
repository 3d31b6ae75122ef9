// What the adapter does beyond the contract. The server is the double throughout.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '@belay/contracts';
import { eventTypeFilter, KurrentDBClient } from '@kurrent/kurrentdb-client';
import { describe, expect, it, vi } from 'vitest';
import {
  AppendTooLargeError,
  openKurrentStore,
  StoreUnavailableError,
  UnknownPositionError,
} from '../index.ts';
import { temporaryFolder } from '../testing/folder.ts';
import { eventually, open, setUp, startDouble } from '../testing/kurrent.ts';
import { readFeed, record, texts } from '../testing/records.ts';

const hasOpenssl = spawnSync('openssl', ['version']).status === 0;

describe.each([
  ['BatchAppend', true],
  ['Append', false],
])('appending through %s', (_, batchAppend) => {
  it('keeps an event as JSON under its id, and as bytes only where the client would change it', async () => {
    const { double, store } = await setUp({ batchAppend });
    const records = [record({ b: 1, 2: 'é\0', ['__proto__']: {} }), { ...record(0), json: '{"a": 1.0}' }];
    await store.append('run-a', -1, records);
    const stored = double.log.streams.get('run-a');
    expect(stored.map(({ id, type, data }) => ({ id, type, json: data.toString() }))).toEqual(records);
    expect(stored.map(({ contentType }) => contentType)).toEqual([
      'application/json',
      batchAppend ? 'application/json' : 'application/octet-stream',
    ]);
    expect(double.counts).toMatchObject({ batchAppend: Number(batchAppend), append: Number(!batchAppend) });
  });

  it.each([
    ['commits and then times out', 'timeout', ['0']],
    ['is too busy', 'busy', []],
  ])('is unavailable when the server %s, and a resend writes once', async (__, fault, afterFault) => {
    const { double, store } = await setUp({ batchAppend });
    const batch = [record(0)];
    double.failNextAppend(fault);
    await expect(store.append('run-a', -1, batch)).rejects.toThrow(StoreUnavailableError);
    expect(await store.read('run-a', 0, 9)).toEqual(afterFault);
    expect(await store.append('run-a', -1, batch)).toBe('appended');
    expect(await store.read('run-a', 0, 9)).toEqual(['0']);
  });

  it('gives up on a server that stays silent, and recovers', async () => {
    const double = await startDouble({ batchAppend });
    const store = await eventually(() => open(`${double.url}&defaultDeadline=300`));
    const batch = [record(0)];
    double.faultOf = () => 'silence';
    double.ignoresReads = true;
    const calls = [store.append('run-a', -1, batch), store.read('run-a', 0, 1)];
    await Promise.all(calls.map((call) => expect(call).rejects.toThrow(StoreUnavailableError)));
    double.faultOf = () => undefined;
    double.ignoresReads = false;
    expect(await eventually(() => store.append('run-a', -1, batch))).toBe('appended');
    expect(await eventually(() => store.read('run-a', 0, 9))).toEqual(['0']);
  });

  it('says that an append is too large, which is not worth a resend', async () => {
    const { double, store } = await setUp({ batchAppend, maxAppendBytes: 1000 });
    const error = await store.append('run-a', -1, [record('x'.repeat(1000))]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(AppendTooLargeError);
    expect(error.message).toContain(`127.0.0.1:${double.port} takes no append over 1000 bytes`);
    expect(await store.append('run-a', -1, [record(0)])).toBe('appended');
  });

  it('outlives a server that dies under a flood of appends and comes back', async () => {
    const { double, store } = await setUp({ batchAppend });
    const sends = Array.from({ length: 100 }, (__, n) => {
      const batch = [record([n, 'x'.repeat(30_000)])];
      return () => store.append(`run-${n}`, -1, batch);
    });
    double.faultOf = () => (void double.stop(), 'silence');
    const flood = sends.map((send) => send().catch((error) => error));
    expect(await flood[0]).toBeInstanceOf(StoreUnavailableError);
    double.faultOf = () => undefined;
    await double.start();
    await Promise.all(flood);
    expect(new Set(await eventually(() => Promise.all(sends.map((send) => send()))))).toEqual(
      new Set(['appended']),
    );
    expect((await readFeed(store)).records).toHaveLength(100);
  });

  it('goes to the leader when its node turns into a follower', async () => {
    const { double: follower, store } = await setUp({ batchAppend });
    const reader = await open(follower.url);
    const leader = await startDouble({ batchAppend });
    await store.append('run-a', -1, [record('stale')]);
    follower.leaderPort = leader.port;
    expect(await store.append('run-a', -1, [record('fresh')])).toBe('appended');
    expect(await reader.read('run-a', 0, 9)).toEqual(['"fresh"']);
    expect(texts((await readFeed(await open(follower.url))).records)).toEqual(['"fresh"']);
  });
});

describe('a shared server', () => {
  it("feeds only this store's events, whatever the others are named", async () => {
    const { double, store } = await setUp();
    const other = await open(`${double.url}&streamPrefix=other.`);
    await other.append('run-a', -1, [record('prefixed')]);
    await store.append('run-a', -1, [record('ours')]);
    double.write('run-b', 'noted', 'of another application');
    double.write('audit', 'noted', "a projection's copy", { belay: 'run-a' });
    expect(texts((await readFeed(store)).records)).toEqual(['"ours"']);
    expect(texts((await readFeed(other)).records)).toEqual(['"prefixed"']);
    await expect(store.read('run-b', 0, 1)).rejects.toThrow(/another application's events.*streamPrefix/);
  });

  it('crosses what others wrote in bounded pages, and then finds its end with one read of one event', async () => {
    const { double, store } = await setUp();
    for (let n = 0; n < 2100; n += 1) double.write('orders', 'placed', n);
    await store.append('run-a', -1, [record('last')]);
    const { pages, position } = await readFeed(store, { types: ['noted'] });
    expect(pages.map(texts)).toEqual([[], ['"last"']]);
    const { read, eventsSent } = double.counts;
    expect(await store.readAll({ after: position, limit: 1000 })).toMatchObject({ position, atEnd: true });
    expect(double.counts).toMatchObject({ read: read + 1, eventsSent: eventsSent + 1 });
  });

  it('cuts a page of large events short', async () => {
    const { double, store } = await setUp();
    for (let n = 0; n < 2; n += 1) double.write('videos', 'uploaded', 'x'.repeat(5 * 1024 * 1024));
    await store.append('run-a', -1, [record(0)]);
    expect((await readFeed(store)).pages.map(texts)).toEqual([[], [], ['0']]);
  });

  it('goes on from a position whose event has been scavenged', async () => {
    const { double, store } = await setUp();
    await store.append('run-a', -1, [record(0)]);
    const { position } = await readFeed(store);
    await store.append('run-a', 0, [record(1)]);
    double.log.scavenge(({ stream }) => stream.startsWith('$'));
    expect(texts((await readFeed(store, { after: position })).records)).toEqual(['1']);
  });

  it('refuses a stream that was truncated or deleted', async () => {
    const { double, store } = await setUp();
    await store.append('run-a', -1, [record(0), record(1)]);
    double.log.scavenge(({ stream, revision }) => stream === 'run-a' && revision === 0);
    await expect(store.read('run-a', 0, 9)).rejects.toThrow('has lost the start of the stream run-a');
    double.log.tombstones.add('run-a');
    await expect(store.read('run-a', 0, 9)).rejects.toThrow('has deleted the stream run-a');
    await expect(store.append('run-a', 1, [record(2)])).rejects.toThrow('has deleted the stream run-a');
  });

  it('refuses positions that it never gave', async () => {
    const { store } = await setUp();
    const { store: twin } = await setUp();
    for (const each of [store, twin]) await each.append('run-a', -1, [record(0)]);
    const { position: atSameOffset } = await readFeed(twin);
    const [insideARecord, pastTheEnd] = [1, 10 ** 9].map((at) => `C:${at}/P:${at}/${record(0).id}`);
    for (const after of ['2', '', atSameOffset, insideARecord, pastTheEnd]) {
      await expect(store.readAll({ after, limit: 1 })).rejects.toThrow(UnknownPositionError);
    }
  });

  it("lets another client subscribe to Belay's events as JSON, with a filter and checkpoints", async () => {
    const { double, store } = await setUp();
    const client = KurrentDBClient.connectionString(double.url);
    const checkpointReached = vi.fn();
    const subscription = client.subscribeToAll({
      filter: eventTypeFilter({ prefixes: ['run_'], checkpointReached }),
    });
    await store.append(
      'run-a',
      -1,
      Array.from({ length: 40 }, (_, n) => record(n)),
    );
    await store.append('run-a', 39, [record({ status: 'completed' }, 'run_ended')]);
    const { value } = await subscription[Symbol.asyncIterator]().next();
    expect(value.event).toMatchObject({ streamId: 'run-a', isJson: true, data: { status: 'completed' } });
    expect(checkpointReached).toHaveBeenCalled();
    await subscription.unsubscribe();
  });
});

describe('opening', () => {
  it.each([
    ['postgres://admin:hunter2@127.0.0.1:1', 'expected kurrentdb://'],
    ['kurrentdb://admin:hunter2@hunter2@127.0.0.1:1', 'percent-encoded'],
    ['kurrentdb://admin:hunter2', 'expected kurrentdb://'],
    ['kurrentdb://admin:hunter2@127.0.0.1:99999', 'expected kurrentdb://'],
    ['kurrentdb://admin:hunter2%@127.0.0.1:1', '%25'],
    ['kurrentdb://admin:hunter2@127.0.0.1:1?ssl=false', 'no option named "ssl"'],
    ['kurrentdb://admin:hunter2@127.0.0.1:1?tls=no', 'tls must be true or false'],
    ['kurrentdb://admin:hunter2@127.0.0.1:1?nodePreference=follower', 'a follower may be behind'],
    ['kurrentdb://admin:hunter2@127.0.0.1:1?streamPrefix=$x', 'streamPrefix must be'],
    ['kurrentdb://admin:hunter2@127.0.0.1:1?tlsCAFile=missing.pem', 'check tlsCAFile'],
  ])('refuses %s without repeating the password', async (url, cause) => {
    const error = await openKurrentStore(url).catch((thrown) => thrown);
    expect(error).toEqual(new UserError(error.message));
    expect(error.message).toContain(cause);
    expect(error.message).not.toContain('hunter2');
  });

  it.each(['kurrentdb://HOST?tls=false', 'esdb+discover://HOST/?tls=false&maxDiscoverAttempts=1'])(
    'waits for %s, and says so',
    async (shape) => {
      const double = await startDouble();
      await double.stop();
      const url = shape.replace('HOST', `127.0.0.1:${double.port}`);
      const logger = { warn: vi.fn() };
      const opening = openKurrentStore(url, { logger });
      await eventually(() => expect(logger.warn).toHaveBeenCalled());
      expect(logger.warn.mock.calls[0][1]).toContain(
        `Waiting for the store: KurrentDB at 127.0.0.1:${double.port}`,
      );
      await double.start();
      const store = await opening;
      expect(await store.append('run-a', -1, [record(0)])).toBe('appended');
      await store.close();
    },
  );

  it.skipIf(!hasOpenssl)('logs in over TLS, and does not wait on a wrong password', async () => {
    const [keyFile, certFile] = ['key.pem', 'cert.pem'].map((name) => join(temporaryFolder(), name));
    const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost'.split(
      ' ',
    );
    spawnSync('openssl', [
      ...request,
      '-addext',
      'subjectAltName=DNS:localhost',
      '-keyout',
      keyFile,
      '-out',
      certFile,
    ]);
    const secure = { key: readFileSync(keyFile), cert: readFileSync(certFile), login: 'admin:p@ss:/word' };
    const { port } = await startDouble({ secure });
    const urlWith = (password) => `kurrentdb://admin:${password}@localhost:${port}?tlsCAFile=${certFile}`;
    const store = await open(urlWith('p%40ss:/word'));
    await store.append('run-a', -1, [record(0)]);
    expect(await store.read('run-a', 0, 9)).toEqual(['0']);
    const refused = await openKurrentStore(urlWith('hunter2'), { logger: { warn() {} } }).catch(
      (error) => error,
    );
    expect(refused.message).toMatch(
      `KurrentDB at localhost:${port} refused access: check the user and password`,
    );
    expect(refused).not.toBeInstanceOf(StoreUnavailableError);
    expect(refused.message).not.toContain('hunter2');
  });
});
