import Database from 'better-sqlite3';

export type Connection = Database.Database;

export interface ConnectionSettings {
  /** `FULL` syncs every commit. `NORMAL` may lose the last commits to a power cut, but stays consistent. */
  readonly synchronous: 'FULL' | 'NORMAL' | 'OFF';
  /** How long to wait for another connection's lock. */
  readonly busyTimeoutMs: number;
}

const WAL_BYTES_KEPT = 32 * 1024 * 1024;
/** SQLite's own default, an eighth of the driver's. Pages that were just appended would fill a larger cache for nothing. */
const CACHE_KIB = 2000;

/** Connects to an existing file. SQLite keeps none of these settings in the file, so every open repeats them. */
export function connect(file: string, settings: ConnectionSettings): Connection {
  const connection = new Database(file, { fileMustExist: true, timeout: settings.busyTimeoutMs });
  try {
    connection.pragma(`synchronous = ${settings.synchronous}`);
    connection.pragma(`journal_size_limit = ${WAL_BYTES_KEPT}`);
    connection.pragma(`cache_size = -${CACHE_KIB}`);
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}
