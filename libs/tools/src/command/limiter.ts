// Stops a command that goes past a limit. The kernel's own limits would not do: a cgroup needs privileges,
// RLIMIT_NPROC does not bind root, and those on memory hold for each process alone.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatSize, type Workspace } from '@belay/contracts';
import { diskUse, holdsMoreThan, threadsOf, type Process } from './usage.ts';

const DEFAULT_MEMORY_BYTES = 512 * 2 ** 20;
const DEFAULT_PROCESSES = 256;
const DEFAULT_SIZE_BYTES = 512 * 2 ** 20;
const THREADS_FOR_EACH_PROCESS = 32;
const PAUSE_MS = 25;
/** Measuring a large workspace takes a while, and must not take all of the executor's time. */
const PAUSE_FOR_EACH_MS_MEASURED = 4;

/** Gives the command's processes, and may stop at `most`. */
export type Census = (most: number) => Process[];

/** The limits of one command. */
export class Limiter {
  readonly sizeBytes: number;
  readonly #memoryBytes: number;
  readonly #processes: number;
  readonly #writable: readonly string[];
  readonly #passed = new AbortController();
  readonly #ended = new AbortController();
  #sizeAtStart = 0;
  #excess: string | undefined;

  /** `writable` holds the full paths that the command may change. */
  constructor(workspace: Workspace, writable: readonly string[]) {
    this.sizeBytes = workspace.maxSizeBytes ?? DEFAULT_SIZE_BYTES;
    this.#memoryBytes = workspace.maxMemoryBytes ?? DEFAULT_MEMORY_BYTES;
    this.#processes = workspace.maxProcesses ?? DEFAULT_PROCESSES;
    this.#writable = writable;
  }

  /** Fires when the command is past a limit. */
  get signal(): AbortSignal {
    return this.#passed.signal;
  }

  /** Why the command may not start. One may start somewhat over the limit, so that it can delete files. */
  async obstacle(): Promise<string | undefined> {
    this.#sizeAtStart = await diskUse(this.#writable, 2 * this.sizeBytes);
    return this.#sizeAtStart > 2 * this.sizeBytes ? this.#tooLarge : undefined;
  }

  /** Call as soon as the process `pid` exists, so that its children inherit what is set here. */
  watch(pid: number, census: Census): void {
    try {
      // If memory runs out between two measurements, the kernel ends the command and not the executor.
      writeFileSync(`/proc/${pid}/oom_score_adj`, '1000');
    } catch {
      // It has ended already, or the system has no such setting.
    }
    void this.#repeat(() => this.#processExcess(census(this.#processes + 1)));
    if (this.#writable.length > 0) void this.#repeat(() => this.#sizeExcess());
  }

  /** Call once the command has ended. Gives the limit that it went past, if any. */
  async finish(): Promise<string | undefined> {
    this.#ended.abort();
    return this.#excess ?? this.#sizeExcess();
  }

  async #repeat(measure: () => string | undefined | Promise<string | undefined>): Promise<void> {
    const { signal } = this.#ended;
    for (let pauseMs = PAUSE_MS; await sleep(pauseMs, true, { signal }).catch(() => false);) {
      const startedAt = performance.now();
      const excess = await measure();
      this.#excess ??= excess;
      if (excess !== undefined) return this.#passed.abort(new Error(excess));
      pauseMs = Math.max(PAUSE_MS, (performance.now() - startedAt) * PAUSE_FOR_EACH_MS_MEASURED);
    }
  }

  #processExcess(processes: readonly Process[]): string | undefined {
    const threads = this.#processes * THREADS_FOR_EACH_PROCESS;
    if (processes.length > this.#processes)
      return past('it had more processes than', String(this.#processes), 'maxProcesses');
    if (threadsOf(processes) > threads)
      return past('it had more threads than', String(threads), 'maxProcesses');
    if (holdsMoreThan(processes, this.#memoryBytes))
      return past('it used more memory than', formatSize(this.#memoryBytes), 'maxMemory');
    return undefined;
  }

  async #sizeExcess(): Promise<string | undefined> {
    const most = Math.max(this.sizeBytes, this.#sizeAtStart);
    return (await diskUse(this.#writable, most)) > most ? this.#tooLarge : undefined;
  }

  get #tooLarge(): string {
    return past('its workspace is larger than', formatSize(this.sizeBytes), 'maxSize');
  }
}

function past(what: string, limit: string, field: string): string {
  return `${what} the limit of ${limit}, which workspace.${field} raises`;
}
