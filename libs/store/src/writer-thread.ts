import { Worker } from 'node:worker_threads';
import { messageOf } from '@belay/contracts';
import pLimit from 'p-limit';
import type { AppendResult } from './commit.ts';
import { StoreUnavailableError } from './event-store.ts';
import type { Work, WorkerReply, WorkerRequest, WorkerSettings } from './worker.ts';

// The build puts the worker, under this name, beside every other file of the bundle.
const WORKER_FILE = import.meta.url.endsWith('.ts') ? './worker-from-source.mjs' : './store-worker.js';

/** Commits one group at a time on a worker thread, and replaces the thread if it dies. */
export class WriterThread {
  readonly #settings: WorkerSettings;
  readonly #inTurn = pLimit(1);
  #worker: Worker | undefined;
  #onReply: ((reply: WorkerReply) => void) | undefined;

  constructor(settings: WorkerSettings) {
    this.#settings = settings;
  }

  commit(work: Work): Promise<readonly AppendResult[]> {
    return this.#inTurn(() => this.#send(work));
  }

  async #send(work: Work): Promise<readonly AppendResult[]> {
    const reply = await new Promise<WorkerReply>((resolve) => {
      send((this.#worker ??= this.#spawn()), work);
      this.#onReply = resolve;
    }).catch((error: unknown) => ({ failure: messageOf(error) }));
    if (!('failure' in reply)) return reply;
    throw new StoreUnavailableError(`Cannot write to ${this.#settings.file}: ${reply.failure}.`);
  }

  async close(): Promise<void> {
    const worker = await this.#inTurn(() => this.#worker);
    if (worker === undefined) return;
    await new Promise((resolve) => send(worker.once('exit', resolve), 'close'));
  }

  #spawn(): Worker {
    const worker = new Worker(new URL(WORKER_FILE, import.meta.url), {
      workerData: this.#settings,
      // Flags that suit the main script, such as --input-type, can stop a thread from starting.
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 2 },
    });
    let failure = 'the writer thread stopped';
    worker.on('message', (reply: WorkerReply) => {
      worker.unref();
      this.#settle(reply);
    });
    worker.on('error', (error) => {
      failure = `the writer thread failed (${messageOf(error)})`;
    });
    worker.on('exit', () => {
      this.#worker = undefined;
      this.#settle({ failure });
    });
    return worker;
  }

  #settle(reply: WorkerReply): void {
    this.#onReply?.(reply);
    this.#onReply = undefined;
  }
}

/** The thread keeps the process alive only while it owes an answer. */
function send(worker: Worker, request: WorkerRequest): void {
  worker.ref();
  worker.postMessage(request);
}
