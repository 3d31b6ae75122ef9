import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openSqliteStore } from './index.ts';
import { temporaryFolder } from './testing/folder.ts';
import { readFeed } from './testing/records.ts';

interface Acknowledged {
  stream: string;
  revision: number;
  ids: string[];
}

const APPENDER = fileURLToPath(new URL('testing/appender.mjs', import.meta.url));
const PATIENCE = { timeout: 40_000, interval: 10 };
const hasPrlimit = spawnSync('prlimit', ['--version']).status === 0;

async function prepareAppender(file: string, length: number, streams: string[]) {
  const child = spawn(process.execPath, [APPENDER, file, `${length}`, ...streams], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const ended = once(child, 'close');
  const acknowledged: Acknowledged[] = [];
  const failures: string[] = [];
  const lines = createInterface(child.stdout).on('line', (text) => {
    const line = JSON.parse(text);
    if (line.ids) acknowledged.push(line);
    if (line.failure) failures.push(line.failure);
  });
  await once(lines, 'line');
  return { child, ended, acknowledged, failures, start: () => child.stdin.end() };
}

/** Checks that each acknowledged pair is where it was promised and that no pair is torn. Counts the records. */
async function expectStored(file: string, acknowledged: Acknowledged[]) {
  const store = await openSqliteStore(file);
  try {
    for (const { stream, revision, ids } of acknowledged) {
      expect((await store.read(stream, revision, 2)).map((json) => JSON.parse(json).id)).toEqual(ids);
    }
    const { records } = await readFeed(store);
    expect(records.filter(({ stream }, index) => stream !== records[index ^ 1]?.stream)).toEqual([]);
    return records.length;
  } finally {
    await store.close();
  }
}

describe('the SQLite store in real processes', () => {
  const streams = Array.from({ length: 16 }, (_, n) => `run-${n}`);

  it('keeps every acknowledged append through repeated SIGKILLs', async () => {
    const file = join(temporaryFolder(), 'events.db');
    const acknowledged: Acknowledged[] = [];
    for (const killAfter of [1, 300, 2000]) {
      const appender = await prepareAppender(file, 1_000_000, streams);
      appender.start();
      await expect.poll(() => appender.acknowledged.length, PATIENCE).toBeGreaterThanOrEqual(killAfter);
      appender.child.kill('SIGKILL');
      expect(await appender.ended).toEqual([null, 'SIGKILL']);
      acknowledged.push(...appender.acknowledged);
    }
    expect(await expectStored(file, acknowledged)).toBeGreaterThanOrEqual(2 * acknowledged.length);
  });

  it('lets processes create one file at the same moment, and gives each revision to one of them', async () => {
    const file = join(temporaryFolder(), 'new', 'events.db');
    const appenders = await Promise.all([1, 2, 3, 4].map(() => prepareAppender(file, 40, streams)));
    for (const { start } of appenders) start();
    for (const { ended } of appenders) expect(await ended).toEqual([0, null]);
    const acknowledged = appenders.flatMap((appender) => appender.acknowledged);
    expect(acknowledged).toHaveLength(streams.length * 20);
    expect(await expectStored(file, acknowledged)).toBe(streams.length * 40);
  });

  // A limit on file size fails writes as a full disk does, and needs no root.
  it.runIf(hasPrlimit)('is unavailable while the file cannot grow, and goes on once it can', async () => {
    const file = join(temporaryFolder(), 'events.db');
    const { child, start, ended, failures, acknowledged } = await prepareAppender(file, 100, streams);
    execFileSync('prlimit', [`--pid=${child.pid}`, '--fsize=300000:']);
    start();
    await expect.poll(() => failures.length, PATIENCE).toBeGreaterThan(0);
    execFileSync('prlimit', [`--pid=${child.pid}`, '--fsize=unlimited:']);
    expect(await ended).toEqual([0, null]);
    expect(new Set(failures)).toEqual(new Set(['StoreUnavailableError']));
    expect(await expectStored(file, acknowledged)).toBe(streams.length * 100);
  });
});
