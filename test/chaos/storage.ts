// The faults of the ledger's data folder. Each lasts as long as its `during`.
import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { until } from '../support/belay.ts';

const BLOCK = Buffer.alloc(1024 * 1024);
/** Short, since SQLite waits on the thread that also plays the model and the shop. */
const BUSY_TIMEOUT_MS = 20;

const connect = (file) => new Database(file, { fileMustExist: true, timeout: BUSY_TIMEOUT_MS });

function tryToLock(database) {
  try {
    return database.exec('BEGIN IMMEDIATE');
  } catch (error) {
    if (!error.code.startsWith('SQLITE_BUSY')) throw error;
    return false;
  }
}

export async function whileLocked(file: string, during: () => Promise<unknown>) {
  const database = connect(file);
  try {
    await until(() => tryToLock(database), `the lock on ${file}`);
    await during();
  } finally {
    database.close();
  }
}

async function takeAllRoom(ballast, diskBytes: number) {
  try {
    for (let written = 0; written <= diskBytes; written += BLOCK.length) await ballast.write(BLOCK);
  } catch (error) {
    if (error.code === 'ENOSPC') return;
    throw error;
  }
  throw new Error(`The disk took more than its ${diskBytes} bytes.`);
}

/** SQLite writes over its old WAL, which needs no room. With that cut short, the next commits do. */
async function emptyWal(file: string) {
  const database = connect(file);
  try {
    await until(() => database.pragma('wal_checkpoint(TRUNCATE)')[0].busy === 0, `a checkpoint of ${file}`);
  } finally {
    database.close();
  }
}

export async function whileFull({ folder, bytes }, databases: string[], during: () => Promise<unknown>) {
  const file = join(folder, 'ballast');
  const ballast = await open(file, 'a');
  try {
    for (const database of databases) await emptyWal(database);
    await takeAllRoom(ballast, bytes);
    await during();
  } finally {
    await ballast.close();
    await rm(file);
  }
}
