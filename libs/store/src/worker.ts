// The thread that writes. It imports as little as it can: each module here is loaded a second time.
import { parentPort, workerData } from 'node:worker_threads';
import { prepareCommit, type Append, type AppendResult } from './commit.ts';
import { connect } from './connection.ts';
import { prepareTruncate } from './truncate.ts';

export interface WorkerSettings {
  readonly file: string;
  readonly busyTimeoutMs: number;
}
/** A truncation is given as an append of no rows, at the first revision that stays. */
export type Work = readonly Append[] | { readonly truncate: readonly Append[] } | 'scrub';
export type WorkerRequest = Work | 'close';
export type WorkerReply = readonly AppendResult[] | { readonly failure: string };

if (parentPort === null) throw new Error('The store worker runs only as a thread.');
const port = parentPort;
const { file, busyTimeoutMs }: WorkerSettings = workerData;
const connection = connect(file, { synchronous: 'FULL', busyTimeoutMs });
connection.pragma('secure_delete = ON');
const commit = prepareCommit(connection);
const truncate = prepareTruncate(connection);

/** Appends wait while the WAL does, so it does not wait long. */
const SCRUB_WAIT_MS = 250;

/** The WAL holds pages as they were before a truncation. */
function emptyWal(): WorkerReply {
  connection.pragma(`busy_timeout = ${Math.min(SCRUB_WAIT_MS, busyTimeoutMs)}`);
  try {
    const isBusy = connection.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) !== 0;
    return isBusy ? { failure: 'its WAL cannot be emptied while another process uses it' } : [];
  } finally {
    connection.pragma(`busy_timeout = ${busyTimeoutMs}`);
  }
}

function answer(work: Work): WorkerReply {
  try {
    if (work === 'scrub') return emptyWal();
    if (!('truncate' in work)) return commit(work);
    truncate(work.truncate);
    return work.truncate.map(() => 'appended');
  } catch (error) {
    // A failed rollback would keep the lock for good. Dying frees it, and the next group gets a new thread.
    if (connection.inTransaction) throw error;
    return { failure: error instanceof Error ? error.message : String(error) };
  }
}

port.on('message', (request: WorkerRequest) => {
  if (request === 'close') {
    connection.close();
    port.close();
  } else {
    port.postMessage(answer(request));
  }
});
