import { accessSync, closeSync, constants, existsSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf, messageOf, UserError } from '@belay/contracts';
import Database from 'better-sqlite3';
import { connect, type Connection, type ConnectionSettings } from './connection.ts';
import { StoreUnavailableError } from './event-store.ts';

/** What a file must hold. A blank file is given it, and any other is refused untouched. */
export interface DatabaseFormat {
  /** Completes "… is not a", such as `Belay store`. */
  readonly name: string;
  readonly applicationId: number;
  /** From 1. */
  readonly version: number;
  /** The SQL that fills a blank file. */
  readonly schema: string;
}

export interface DatabaseOptions {
  readonly synchronous: ConnectionSettings['synchronous'];
  readonly busyTimeoutMs?: number;
  readonly format?: DatabaseFormat;
}

/** The file is damaged, or is not the kind of database that was asked for. */
export class WrongFileError extends UserError {
  override readonly name: string = 'WrongFileError';
}

interface Header {
  readonly applicationId: number;
  readonly version: number;
  readonly objects: number;
}

/** In place of a file, for a database that ends with its connection. */
export const IN_MEMORY = ':memory:';
export const DEFAULT_BUSY_TIMEOUT_MS = 5000;
const WAL_RETRY_MS = 10;

const UNWRITABLE_BECAUSE: Readonly<Record<string, string>> = {
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EROFS: 'the file system is read-only',
  EEXIST: 'part of that path is a file, not a folder',
  ENOTDIR: 'part of that path is a file, not a folder',
  ENOENT: 'its folder cannot be created',
  ELOOP: 'its symbolic links form a loop',
  ENAMETOOLONG: 'the path is too long',
  SQLITE_CANTOPEN: 'it cannot be opened',
  SQLITE_READONLY: 'it is read-only',
};

/**
 * Opens a SQLite file in WAL mode, creating it and its folder private to the user. Any number of processes may
 * do so at once. Throws a `UserError` for a wrong file or place, and else a `StoreUnavailableError`.
 */
export function openDatabase(file: string, options: DatabaseOptions): Connection {
  if (file === IN_MEMORY) return new Database(file).exec(options.format?.schema ?? '');
  const path = resolve(file);
  const { synchronous, format, busyTimeoutMs = DEFAULT_BUSY_TIMEOUT_MS } = options;
  let connection: Connection | undefined;
  try {
    ensurePrivateFile(path);
    const blank = format !== undefined && inspect(path, format, busyTimeoutMs) === 'blank';
    connection = connect(path, { synchronous, busyTimeoutMs });
    enterWalMode(connection, busyTimeoutMs);
    if (blank) applyFormat(connection, format);
    return connection;
  } catch (error) {
    connection?.close();
    throw explain(error, path, format?.name ?? 'SQLite database');
  }
}

function ensurePrivateFile(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  accessSync(dirname(path), constants.W_OK);
  try {
    // Never open an existing file here: closing it would drop every lock that SQLite holds on it in this process.
    // The WAL takes its mode from this file.
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (primaryCodeOf(error) !== 'EEXIST') throw error;
    if (!statSync(path).isFile()) throw new UserError(`Cannot write to ${path}: it is not a file.`);
    accessSync(path, constants.R_OK | constants.W_OK);
  }
}

function inspect(path: string, format: DatabaseFormat, timeout: number): 'blank' | 'current' {
  // On closing, a writable connection folds in a WAL that it found, and a read-only one leaves a WAL that it made.
  const connection = new Database(path, { readonly: existsSync(`${path}-wal`), timeout });
  try {
    return classify(connection, format);
  } finally {
    connection.close();
  }
}

function classify(connection: Connection, format: DatabaseFormat): 'blank' | 'current' {
  // One statement sees one moment, even while another process fills the file.
  const header = connection
    .prepare<[], Header>(
      `SELECT application_id AS applicationId, user_version AS version,
              (SELECT count(*) FROM sqlite_schema) AS objects
       FROM pragma_application_id, pragma_user_version`,
    )
    .get();
  if (header?.applicationId === 0 && header.version === 0 && header.objects === 0) return 'blank';
  if (header?.applicationId !== format.applicationId) throw notA(format.name, connection.name);
  if (header.version === format.version) return 'current';
  const advice = header.version > format.version ? 'upgrade Belay' : 'use the Belay that wrote it';
  throw new WrongFileError(
    `${connection.name} is in format ${header.version} and this Belay reads format ${format.version}: ${advice}.`,
  );
}

/** Two connections that switch at once would deadlock, so SQLite fails one without waiting out its time-out. */
function enterWalMode(connection: Connection, busyTimeoutMs: number): void {
  const deadline = performance.now() + busyTimeoutMs;
  for (;;) {
    try {
      if (connection.pragma('journal_mode = WAL', { simple: true }) === 'wal') return;
      throw new UserError(
        `Cannot use ${connection.name}: its file system does not support SQLite's WAL mode.`,
      );
    } catch (error) {
      if (primaryCodeOf(error) !== 'SQLITE_BUSY' || performance.now() >= deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, WAL_RETRY_MS);
    }
  }
}

function applyFormat(connection: Connection, format: DatabaseFormat): void {
  const apply = connection.transaction(() => {
    if (classify(connection, format) === 'current') return;
    connection.exec(format.schema);
    connection.pragma(`application_id = ${format.applicationId}`);
    connection.pragma(`user_version = ${format.version}`);
  });
  apply.immediate();
}

function notA(name: string, path: string): UserError {
  return new WrongFileError(`${path} is not a ${name}: move it away, or choose another data folder.`);
}

function explain(error: unknown, path: string, name: string): Error {
  if (error instanceof UserError) return error;
  const code = primaryCodeOf(error);
  if (code === 'SQLITE_NOTADB') return notA(name, path);
  if (code === 'SQLITE_CORRUPT') return new WrongFileError(`${path} is damaged: restore it from a backup.`);
  const reason = UNWRITABLE_BECAUSE[code];
  if (reason !== undefined) return new UserError(`Cannot write to ${path}: ${reason}.`);
  return new StoreUnavailableError(`Cannot open ${path}: ${messageOf(error)}.`, { cause: error });
}

/** The system's error code, or SQLite's primary one: `SQLITE_BUSY` for `SQLITE_BUSY_RECOVERY`. */
function primaryCodeOf(error: unknown): string {
  return codeOf(error).split('_', 2).join('_');
}
