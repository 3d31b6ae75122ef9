import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, it } from 'vitest';
import { prepareCommit } from './commit.ts';
import { openDatabase } from './database.ts';
import { StoreUnavailableError } from './event-store.ts';
import { STORE_FORMAT } from './format.ts';
import { openSqliteStore } from './sqlite-store.ts';
import { temporaryFolder } from './testing/folder.ts';
import { record } from './testing/records.ts';
import { temporaryStore } from './testing/temporary-store.ts';

const EVENTS = 6;

/** Of many lengths, in and beyond ASCII, and a few that overflow a page. */
function eventOf(person: number, revision: number) {
  const mix = (person * 7919 + revision * 104_729) % 997;
  return record(`<${person}>${mix % 5 === 0 ? '😀é' : ''}`.repeat(mix % 41 === 0 ? 1500 : 10 + (mix % 190)));
}

function peopleIn(folder: string) {
  const bytes = readdirSync(folder).map((file) => readFileSync(join(folder, file), 'latin1'));
  return new Set([...bytes.join().matchAll(/<(\d+)>/g)].map(([, person]) => Number(person)));
}

async function write(store, people: number[]) {
  for (let revision = 0; revision <= EVENTS; revision++) {
    const next = (person) => (revision < EVENTS ? eventOf(person, revision) : record('receipt'));
    await Promise.all(people.map((person) => store.append(`run-${person}`, revision - 1, [next(person)])));
  }
}

const range = (from: number, count: number) => Array.from({ length: count }, (_, n) => from + n);

describe('truncating in SQLite', () => {
  it('leaves no byte of a record in the file or its WAL, and the others whole', async () => {
    const { store, folder } = await temporaryStore();
    let people = range(0, 400);
    await write(store, people);
    for (const every of [3, 2, 3, 2, 2]) {
      const gone = people.filter((_, index) => index % every === 0);
      people = people.filter((person) => !gone.includes(person));
      await Promise.all(gone.map((person) => store.truncate(`run-${person}`, EVENTS)));
    }
    expect(await store.scrub()).toEqual([]);
    expect(peopleIn(folder)).toEqual(new Set(people));
    for (const person of people)
      expect(await store.read(`run-${person}`, 0, EVENTS)).toEqual(
        range(0, EVENTS).map((revision) => eventOf(person, revision).json),
      );
  });

  it('does so in a file that was written without secure_delete', async () => {
    const folder = temporaryFolder();
    const old = openDatabase(join(folder, 'events.db'), { synchronous: 'OFF', format: STORE_FORMAT });
    const commit = prepareCommit(old);
    const append = (stream, expected, [{ id, type, json }]) =>
      commit([[stream, expected, [[id, type, json]]]]);
    await write({ append }, range(1, 4));
    old.close();
    const store = await openSqliteStore(join(folder, 'events.db'));
    for (const person of [1, 2, 3]) await store.truncate(`run-${person}`, EVENTS);
    await store.scrub();
    const found = peopleIn(folder);
    await store.close();
    expect(found).toEqual(new Set([4]));
  });

  it('uses the freed space again', async () => {
    const { store, folder } = await temporaryStore();
    const sizes = [];
    for (let round = 0; round < 4; round++) {
      const people = range(100 + round * 100, 100);
      await write(store, people);
      await Promise.all(people.map((person) => store.truncate(`run-${person}`, EVENTS)));
      await store.scrub();
      sizes.push(statSync(join(folder, 'store.db')).size);
    }
    expect(sizes[3]).toBeLessThan(sizes[0] * 1.3);
  });

  it('does not claim to have emptied a WAL that a reader holds', async () => {
    const { store, folder } = await temporaryStore();
    await write(store, [1]);
    const reader = new Database(join(folder, 'store.db'));
    reader.exec('BEGIN; SELECT count(*) FROM records');
    await store.truncate('run-1', EVENTS);
    await expect(store.scrub()).rejects.toThrow(StoreUnavailableError);
    reader.close();
    await store.scrub();
    expect(peopleIn(folder)).toEqual(new Set());
  });
});
