// Runs a command under bubblewrap.
import type { ChildProcess } from 'node:child_process';
import { existsSync } from 'node:fs';
import { Writable } from 'node:stream';
import { kill, runChild, type Ending } from './child.ts';
import type { Launch } from './launch.ts';
import type { Limiter } from './limiter.ts';
import { processesInSandbox } from './usage.ts';
import { SCRATCH, SCRATCH_BYTES, SEARCH_PATH, systemView, workspaceView } from './view.ts';

export interface Confinement {
  readonly folder: string;
  readonly writable: readonly string[];
  readonly network: boolean;
  readonly limiter: Limiter;
}

const ISOLATION = [
  ['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL'],
  ['--die-with-parent', '--new-session', '--hostname', 'sandbox', '--clearenv'],
].flat();
const BASE_ENVIRONMENT = { PATH: SEARCH_PATH, HOME: SCRATCH, LANG: 'C.UTF-8' };
const OPTIONS_PIPE = 3;
const STATUS_PIPE = 4;
const SHELL = '/bin/sh';
const ULIMIT_BLOCK_BYTES = 512;
const PROBE: Launch = { program: 'true', args: [], stdin: '', env: {} };

export class Sandbox {
  readonly #searchPath: string | undefined;
  readonly #hidden: readonly string[];
  #works = false;

  /** `searchPath` is where bwrap is looked for. No command sees the folders in `hidden`. */
  constructor(searchPath: string | undefined, hidden: readonly string[]) {
    this.#searchPath = searchPath;
    this.#hidden = hidden;
  }

  /** Why there is no sandbox here, if there is none. Only success is remembered, so a cure needs no restart. */
  async obstacle(signal: AbortSignal): Promise<string | undefined> {
    if (this.#works) return undefined;
    const ending = await this.#start(PROBE, [], signal);
    if (ending.is !== 'exited') return ending.reason;
    this.#works = true;
    return undefined;
  }

  run(
    launch: Launch,
    { folder, writable, network, limiter }: Confinement,
    signal: AbortSignal,
  ): Promise<Ending> {
    return this.#start(
      launch,
      [...(network ? ['--share-net'] : []), ...workspaceView(folder, writable)],
      signal,
      limiter,
    );
  }

  async #start(
    launch: Launch,
    own: readonly string[],
    signal: AbortSignal,
    limiter?: Limiter,
  ): Promise<Ending> {
    // As options, variables such as LD_PRELOAD do not act on bwrap itself. On a pipe, `ps` does not show them.
    const variables = Object.entries({ ...BASE_ENVIRONMENT, ...launch.env });
    const options = [
      ISOLATION,
      systemView(this.#hidden),
      own,
      variables.flatMap((variable) => ['--setenv', ...variable]),
      ['--remount-ro', '/', '--json-status-fd', String(STATUS_PIPE)],
    ].flat();

    let status = '';
    const attach = (child: ChildProcess): void => {
      const pipe = child.stdio[OPTIONS_PIPE];
      if (pipe instanceof Writable) pipe.end(options.map((option) => `${option}\0`).join(''));
      child.stdio[STATUS_PIPE]?.on('data', (chunk: Buffer) => (status += chunk.toString()));
      // For its first moments the sandbox does not yet die with bwrap. With its first process, all others end.
      child.stdio[STATUS_PIPE]?.on('end', () => {
        const first = numberIn(status, 'child-pid');
        if (first && signal.aborted && numberIn(status, 'exit-code') === undefined) kill(first);
      });
    };
    const bwrap = {
      program: 'bwrap',
      args: ['--args', String(OPTIONS_PIPE), '--', launch.program, ...launch.args],
      stdin: launch.stdin,
      env: { PATH: this.#searchPath ?? SEARCH_PATH },
    };
    const onStart = (pid: number): void =>
      limiter?.watch(pid, (most) => {
        const first = numberIn(status, 'child-pid');
        return first === undefined ? [] : processesInSandbox(first, most);
      });
    const capped = limiter ? withFileLimit(bwrap, limiter.sizeBytes) : bwrap;
    const ending = await runChild(capped, { cwd: '/', signal, onStart, attach });
    // bwrap reports an exit code only for a command that it has started.
    if (ending.is !== 'exited' || numberIn(status, 'exit-code') !== undefined) return ending;
    if (ending.exitCode > 128) return { is: 'lost', reason: 'its sandbox was killed' };
    return { is: 'unstarted', reason: ending.stderr.trim().replace(/^bwrap: (execvp )?|\.$/g, '') };
  }
}

/** One system call can fill a disk, faster than any measuring. A file may just pass the limit, so that it is reported. */
function withFileLimit(launch: Launch, sizeBytes: number): Launch {
  if (!existsSync(SHELL)) return launch;
  const blocks = Math.ceil(Math.max(sizeBytes, SCRATCH_BYTES) / ULIMIT_BLOCK_BYTES) + 1;
  const script = `ulimit -c 0; ulimit -f ${blocks} 2>/dev/null; exec "$@"`;
  return { ...launch, program: SHELL, args: ['-c', script, 'sh', launch.program, ...launch.args] };
}

function numberIn(status: string, field: string): number | undefined {
  const digits = new RegExp(`"${field}": (\\d+)`).exec(status)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
