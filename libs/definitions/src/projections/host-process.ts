import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { FoldError, formatDuration, type Logger } from '@belay/contracts';
import type { z } from 'zod';
import { PROJECTION_LIMITS, type ProjectionLimits } from '../limits.ts';
import { confinedEnvironment, permissionFlags, realPathOf } from './confinement.ts';
import { hostMessage, type HostMessage, type Request } from './protocol.ts';

export interface HostOptions {
  /** Files and folders that projection code may not read, even inside the definitions folder. */
  readonly secrets: readonly string[];
  /** Takes what the code prints. */
  readonly logger?: Logger;
  readonly limits?: ProjectionLimits;
  /** The built host.ts. */
  readonly program?: string;
}

// The build puts the program, under this name, beside every other file of the bundle.
const PROGRAM = fileURLToPath(new URL('./projection-host.js', import.meta.url));

/**
 * Code that spins cannot notice that its ledger has died. So a shell stays as its parent, and kills it when the pipe
 * from the ledger closes, which `kill -9` does too. The shell also bounds buffers, which are outside Node's heap.
 */
const SUPERVISOR = `
  ulimit -c 0; ulimit -d "$0" 2>/dev/null
  "$@" </dev/null &
  exec 3>&- >/dev/null 2>&1
  read -r _; kill -9 $!; wait $!`;
const OUT_OF_MEMORY = /out of memory|allocation failed|bad_alloc/i;

/** One process that runs projection code. It takes one request at a time. */
export class HostProcess {
  readonly #child: ChildProcess;
  readonly #limits: ProjectionLimits;
  readonly #closed: Promise<void>;
  #onMessage: ((message: HostMessage) => void) | undefined;
  #ending: string | undefined;
  #messagesHeard = 0;
  #ranOutOfMemory = false;

  constructor(dir: string, { secrets, logger, limits = PROJECTION_LIMITS, program = PROGRAM }: HostOptions) {
    this.#limits = limits;
    const child = (this.#child = launch(realPathOf(program), dir, secrets, limits));
    child.on('message', (data) => {
      const message = hostMessage.safeParse(data).data;
      if (message) this.#onMessage?.(message);
    });
    child.on('disconnect', () => this.#kill());
    child.on('error', (error) => void this.stop(`Its process failed (${error.message}).`));
    for (const output of [child.stdout, child.stderr]) {
      output?.setEncoding('utf8').on('data', (printed: string) => {
        this.#ranOutOfMemory ||= OUT_OF_MEMORY.test(printed);
        logger?.info({ printed }, 'Projection code printed this.');
      });
    }
    this.#closed = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        this.#ending ??= this.#ranOutOfMemory
          ? 'It ran out of memory.'
          : `Its process exited (${signal ?? `code ${code}`}).`;
        this.#onMessage?.({ type: 'threw', message: this.#ending });
        resolve();
      });
    });
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  /** Rejects with a `FoldError` that has the step at which the code threw, hung or died. */
  async ask<Result>(request: Request, schema: z.ZodType<Result>): Promise<Result> {
    if (this.#ending !== undefined) throw new FoldError(this.#ending);
    const { importMs, eventMs, startMs } = this.#limits;
    const stepMs = request.type === 'read' ? importMs : eventMs;
    let step: number | undefined;
    let timer = this.#stopAfter(startMs);
    const last = await new Promise<Exclude<HostMessage, { type: 'step' }>>((resolve) => {
      this.#onMessage = (message) => {
        clearTimeout(timer);
        this.#messagesHeard++;
        if (message.type !== 'step') return resolve(message);
        step = message.index;
        timer = this.#stopAfter(stepMs);
      };
      // If this fails, the process has ended, which answers the request.
      this.#child.send(request, () => {});
    });
    this.#onMessage = undefined;
    if (last.type === 'threw') throw new FoldError(last.message, step);
    return schema.parse(last.result);
  }

  stop(reason = 'Its process was stopped.'): Promise<void> {
    this.#ending ??= reason;
    this.#kill();
    return this.#closed;
  }

  #kill(): void {
    if (process.platform === 'win32') this.#child.kill();
    else this.#child.stdin?.destroy();
  }

  #stopAfter(ms: number): NodeJS.Timeout {
    const heard = this.#messagesHeard;
    return setTimeout(() => {
      // If this process stalled, the other's messages are waiting, and are read before an immediate runs.
      setImmediate(() => {
        if (this.#messagesHeard === heard) void this.stop(`It did not return within ${formatDuration(ms)}.`);
      });
    }, ms);
  }
}

function launch(
  program: string,
  dir: string,
  secrets: readonly string[],
  limits: ProjectionLimits,
): ChildProcess {
  const args = [...permissionFlags(program, dir, secrets), `--max-old-space-size=${limits.heapMiB}`, program];
  const options = {
    env: confinedEnvironment(),
    stdio: ['pipe', 'pipe', 'pipe', 'ipc'],
  } satisfies SpawnOptions;
  // Windows ends a child with its parent.
  if (process.platform === 'win32') return spawn(process.execPath, args, options);
  const shellArgs = ['-c', SUPERVISOR, String(limits.memoryMiB * 1024), process.execPath, ...args];
  // Detached, so that Ctrl-C reaches the ledger alone, which then stops this in order.
  return spawn('/bin/sh', shellArgs, { ...options, detached: true });
}
