// A SQLite store as text. It uses none of Belay's code, so it stays true to the release that made it.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';

export function schemaOf(database) {
  const pragmas = ['application_id', 'user_version'].map(
    (name) => `PRAGMA ${name} = ${database.pragma(name, { simple: true })}`,
  );
  const objects = database.prepare('SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL').pluck().all();
  return [...pragmas, ...objects].map((statement) => `${statement};\n`).join('');
}

export function dumpStore(file, folder) {
  const database = new Database(file);
  const rows = database
    .prepare(
      `SELECT position, name, revision, hex(records.id), type, json
       FROM records JOIN streams ON streams.id = stream ORDER BY position`,
    )
    .raw()
    .all();
  writeFileSync(join(folder, 'schema.sql'), schemaOf(database));
  writeFileSync(join(folder, 'records.tsv'), rows.map((row) => `${row.join('\t')}\n`).join(''));
  database.close();
}

/** `change` may alter the rows first. */
export function loadStore(folder, file, change = (rows) => rows) {
  const lines = readFileSync(join(folder, 'records.tsv'), 'utf8').trimEnd().split(/\r?\n/);
  mkdirSync(dirname(file), { recursive: true });
  const database = new Database(file);
  database.pragma('journal_mode = WAL');
  database.exec(readFileSync(join(folder, 'schema.sql'), 'utf8'));
  const addStream = database.prepare('INSERT OR IGNORE INTO streams (name) VALUES (?)');
  const addRecord = database.prepare(
    'INSERT INTO records VALUES (?, (SELECT id FROM streams WHERE name = ?), ?, unhex(?), ?, ?)',
  );
  database.transaction(() => {
    for (const row of change(lines.map((line) => line.split('\t')))) {
      addStream.run(row[1]);
      addRecord.run(row);
    }
  })();
  database.close();
}
