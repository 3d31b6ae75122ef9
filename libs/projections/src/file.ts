import { rmSync, statSync } from 'node:fs';
import {
  DEFAULT_BUSY_TIMEOUT_MS,
  openDatabase,
  WrongFileError,
  type Connection,
  type DatabaseFormat,
} from '@belay/store';
import { COPIES_SCHEMA } from './copies.ts';

const FORMAT: DatabaseFormat = {
  name: 'Belay projections file',
  applicationId: 0x42_4c_50_52, // "BLPR"
  version: 1,
  schema: COPIES_SCHEMA,
};

/** Opens the projections file. One that is damaged or of another kind is replaced: the log has all that it held. */
export function openProjectionsFile(file: string, onReplace: () => void): Connection {
  const found = inodeOf(file);
  const sound = openIfSound(file);
  if (sound) return tuned(sound);
  // Unless a ledger that started at the same moment has replaced it already.
  if (inodeOf(file) === found) {
    onReplace();
    for (const ending of ['-wal', '-shm', '']) rmSync(file + ending, { force: true });
  }
  return tuned(open(file));
}

function open(file: string): Connection {
  // Not synced at each commit: whatever a power cut takes is folded again.
  return openDatabase(file, { synchronous: 'NORMAL', format: FORMAT });
}

/** Only after the check for damage, which reads every page and would leave the large cache full on an idle server. */
function tuned(database: Connection): Connection {
  // Ids are random, so each commit touches pages all over their indexes. These keep such pages in memory,
  // savepoints too, and let one checkpoint stand for many rewrites of a page.
  database.exec('PRAGMA cache_size = -65536; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 6000');
  database.exec('PRAGMA secure_delete = ON');
  return database;
}

/** Up to this size, writing the whole file again takes no longer than folding a page of events. */
const MOST_BYTES_REWRITTEN = 8 * 1024 * 1024;
const FRAGMENTS =
  'Fragments of rows that SQLite has moved may lie in the unused space of projections.db, until `belay projections rebuild`.';

/** Clears out what deleted rows have left, and says what may still be there. Null, at once, if another process is in the way. */
export function scrubFile(database: Connection): string[] | null {
  const bytes = database.prepare<[], number>(
    'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size',
  );
  const isSmall = (bytes.pluck().get() ?? 0) <= MOST_BYTES_REWRITTEN;
  database.exec('PRAGMA busy_timeout = 0');
  try {
    if (isSmall) database.exec('VACUUM');
    // The WAL holds earlier states of pages.
    if (database.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) !== 0) return null;
    return isSmall ? [] : [FRAGMENTS];
  } catch (error) {
    if (sqliteCodeOf(error) === 'SQLITE_BUSY') return null;
    throw error;
  } finally {
    database.exec(`PRAGMA busy_timeout = ${DEFAULT_BUSY_TIMEOUT_MS}`);
  }
}

function openIfSound(file: string): Connection | undefined {
  let database: Connection | undefined;
  try {
    database = open(file);
    if (database.pragma('quick_check(1)', { simple: true }) === 'ok') return database;
  } catch (error) {
    if (!(error instanceof WrongFileError || sqliteCodeOf(error) === 'SQLITE_CORRUPT')) throw error;
  }
  database?.close();
  return undefined;
}

/** SQLite's primary code, if the error is one of its own. */
export function sqliteCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error
    ? /^SQLITE_[A-Z]+/.exec(String(error.code))?.[0]
    : undefined;
}

function inodeOf(file: string): number | undefined {
  try {
    return statSync(file).ino;
  } catch {
    // Opening it will say what is wrong with the path.
    return undefined;
  }
}
