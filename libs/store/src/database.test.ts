import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { UserError } from '@belay/contracts';
import Database from 'better-sqlite3';
import { describe, expect, it } from 'vitest';
import { openDatabase, WrongFileError, openSqliteStore } from './index.ts';
import { temporaryFolder } from './testing/folder.ts';

const NOT_A_STORE = 'is not a Belay store: move it away, or choose another data folder.';
const TOO_NEW = 'is in format 2 and this Belay reads format 1: upgrade Belay.';

function contents(folder: string) {
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'hex')]);
}

async function newerStore(file: string) {
  await (await openSqliteStore(file)).close();
  return new Database(file).exec('PRAGMA user_version = 2');
}

describe('opening a database', () => {
  it.each([
    ['FULL', 2],
    ['NORMAL', 1],
  ] as const)('sets WAL, a busy time-out and %s on every open', (synchronous, level) => {
    const file = join(temporaryFolder(), 'any.db');
    openDatabase(file, { synchronous }).close();
    const connection = openDatabase(file, { synchronous });
    connection.exec('CREATE TABLE notes (text)');
    const names = ['journal_mode', 'synchronous', 'busy_timeout'];
    expect(names.map((name) => connection.pragma(name, { simple: true }))).toEqual(['wal', level, 5000]);
    connection.close();
  });

  it('keeps the folder and every file private', async () => {
    const folder = join(temporaryFolder(), 'data');
    const store = await openSqliteStore(join(folder, 'events.db'));
    const modes = ['.', 'events.db', 'events.db-wal', 'events.db-shm'].map(
      (name) => statSync(join(folder, name)).mode & 0o777,
    );
    await store.close();
    expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  });

  it('marks a new store with its format, and leaves one file when closed', async () => {
    const folder = temporaryFolder();
    await (await openSqliteStore(join(folder, 'events.db'))).close();
    const header = readFileSync(join(folder, 'events.db'));
    expect([header.toString('ascii', 68, 72), header.readUInt32BE(60)]).toEqual(['BLAY', 1]);
    expect(readdirSync(folder)).toEqual(['events.db']);
  });

  it.each([
    ['a text file', NOT_A_STORE, (file: string) => writeFileSync(file, 'Dear diary,\n'.repeat(50))],
    [
      'another database',
      NOT_A_STORE,
      (file: string) => new Database(file).exec('CREATE TABLE t (a)').close(),
    ],
    ['a newer store', TOO_NEW, async (file: string) => (await newerStore(file)).close()],
  ])('refuses %s untouched', async (_, complaint, create) => {
    const folder = temporaryFolder();
    const file = join(folder, 'events.db');
    await create(file);
    const before = contents(folder);
    await expect(openSqliteStore(file)).rejects.toEqual(new WrongFileError(`${file} ${complaint}`));
    expect(contents(folder)).toEqual(before);
  });

  it('refuses untouched a store whose upgrade is still in the WAL of a crashed process', async () => {
    const [live, crashed] = [join(temporaryFolder(), 'events.db'), join(temporaryFolder(), 'events.db')];
    const newer = await newerStore(live);
    for (const suffix of ['', '-wal']) copyFileSync(live + suffix, crashed + suffix);
    newer.close();
    const read = () => ['', '-wal'].map((suffix) => readFileSync(crashed + suffix, 'hex'));
    const before = read();
    await expect(openSqliteStore(crashed)).rejects.toEqual(new WrongFileError(`${crashed} ${TOO_NEW}`));
    expect(read()).toEqual(before);
  });

  it('says so when the folder is a file, or the file a folder', async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'data'), '');
    const file = join(folder, 'data', 'events.db');
    await expect(openSqliteStore(file)).rejects.toEqual(
      new UserError(`Cannot write to ${file}: part of that path is a file, not a folder.`),
    );
    await expect(openSqliteStore(folder)).rejects.toEqual(
      new UserError(`Cannot write to ${folder}: it is not a file.`),
    );
  });

  it.skipIf(process.getuid?.() === 0)('says so when the folder is not writable', async () => {
    const folder = join(temporaryFolder(), 'data');
    mkdirSync(folder);
    chmodSync(folder, 0o500);
    const file = join(folder, 'events.db');
    await expect(openSqliteStore(file)).rejects.toEqual(
      new UserError(`Cannot write to ${file}: permission is denied.`),
    );
  });
});
