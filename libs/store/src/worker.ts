// The thread that writes. It imports as little as it can: each module here is loaded a second time.
import { parentPort, workerData } from 'node:worker_threads';
import { prepareCommit, type Append, type AppendResult } from './commit.ts';
import { connect } from './connection.ts';

export interface WorkerSettings {
  readonly file: string;
  readonly busyTimeoutMs: number;
}
export type WorkerRequest = readonly Append[] | 'close';
export type WorkerReply = readonly AppendResult[] | { readonly failure: string };

if (parentPort === null) throw new Error('The store worker runs only as a thread.');
const port = parentPort;
const { file, busyTimeoutMs }: WorkerSettings = workerData;
const connection = connect(file, { synchronous: 'FULL', busyTimeoutMs });
const commit = prepareCommit(connection);

function answer(group: readonly Append[]): WorkerReply {
  try {
    return commit(group);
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
