import { Worker } from 'node:worker_threads';
import {
  messageOf,
  type Environment,
  type ModelAnswer,
  type ModelConfig,
  type Prompt,
} from '@belay/contracts';
import { showText, type CallOptions } from '../models.ts';
import { resolveModel } from '../settings.ts';
import { inBatches, type Order, type Report } from './messages.ts';

// The build puts the worker, under this name, beside every other file of the bundle.
const WORKER_FILE = import.meta.url.endsWith('.ts') ? './worker-from-source.mjs' : './model-worker.js';

interface Awaited {
  readonly config: ModelConfig;
  readonly options: CallOptions;
  readonly finish: (answer: ModelAnswer) => void;
}

/** Calls providers on a thread of its own. If that dies, its calls fail as transient, and the next starts another. */
export class ProviderThread {
  readonly #environment: Environment;
  readonly #awaited = new Map<number, Awaited>();
  #running: { readonly worker: Worker; readonly send: (order: Order) => void } | undefined;
  #calls = 0;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  complete(config: ModelConfig, prompt: Prompt, options: CallOptions): Promise<ModelAnswer> {
    return new Promise((resolve) => {
      const { signal } = options;
      const { send } = (this.#running ??= this.#start());
      const id = this.#calls++;
      const cancel = (): void => send({ is: 'cancel', id });
      const finish = (answer: ModelAnswer): void => {
        this.#awaited.delete(id);
        signal.removeEventListener('abort', cancel);
        resolve(answer);
      };
      this.#awaited.set(id, { config, options, finish });
      send({ is: 'call', id, config, prompt });
      if (signal.aborted) cancel();
      else signal.addEventListener('abort', cancel);
    });
  }

  async close(): Promise<void> {
    await this.#running?.worker.terminate();
  }

  #start(): { worker: Worker; send: (order: Order) => void } {
    const worker = new Worker(new URL(WORKER_FILE, import.meta.url), {
      workerData: { ...this.#environment },
      // Flags that suit the main script, such as --input-type, can stop a thread from starting.
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    let why = 'it was stopped';
    worker.on('message', (reports: readonly Report[]) => reports.forEach((report) => this.#receive(report)));
    worker.on('error', (error) => (why = messageOf(error)));
    worker.on('exit', () => {
      this.#running = undefined;
      const failure = { kind: 'transient', message: `The thread that calls models ended: ${why}.` } as const;
      for (const { config, finish } of this.#awaited.values())
        finish({ ok: false, model: resolveModel(config, this.#environment), failure });
    });
    // oxlint-disable-next-line require-post-message-target-origin -- a thread has no origin
    return { worker, send: inBatches((batch) => worker.postMessage(batch)) };
  }

  #receive(report: Report): void {
    const awaited = this.#awaited.get(report.id);
    if (awaited === undefined) return;
    if (report.is === 'text') showText(awaited.options, report.text);
    else awaited.finish(report.answer);
  }
}
