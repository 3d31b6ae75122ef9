// A server's program, in a process group of its own: `npx` and its like start the real server as their child.
import { spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { tail } from '@belay/contracts';
import type { ProgramAddress } from './address.ts';

const GRACE_SECONDS = 1;
const STDERR_LENGTH = 8192;
const STDERR_LINES = 5;

/** `read` returns when this process is gone, even after `kill -9`, because the pipe then closes. */
const WATCHDOG = `read _; kill -TERM -$1 && sleep ${GRACE_SECONDS} && kill -KILL -$1`;

export class ServerProcess {
  readonly child: ChildProcessWithoutNullStreams;
  readonly started: Promise<unknown>;
  /** Once the program has ended and all its output is read. */
  readonly ended: Promise<void>;
  #stderr = '';
  #exit: string | undefined;

  constructor({ command, args, env, cwd }: ProgramAddress) {
    this.child = spawn(command, args, { env, cwd, detached: true });
    this.started = once(this.child, 'spawn');
    this.ended = new Promise((resolve) => this.child.once('close', () => resolve()));
    const { pid, stdin, stdout, stderr } = this.child;
    // A failed start or write reaches its caller, and any other fault ends in `close`.
    for (const source of [this.child, stdin, stdout, stderr]) source.on('error', () => {});
    stderr.setEncoding('utf8').on('data', (text: string) => this.#remember(text));

    const watchdog = pid === undefined ? undefined : startWatchdog(pid);
    this.child.once('exit', (code, signal) => {
      this.#exit = signal ? `was ended by ${signal}` : `exited with code ${code}`;
      this.#signal('SIGKILL');
      watchdog?.kill('SIGKILL');
      // A descendant that left the group may hold the pipes open for ever.
      this.#unlessEnded(GRACE_SECONDS, () => [stdout, stderr].forEach((pipe) => pipe.destroy()));
    });
  }

  /** How it ended, and its last words. Undefined while it runs. */
  get obituary(): string | undefined {
    if (this.#exit === undefined) return undefined;
    // Indented lines are stack frames, which would crowd out the cause.
    const lines = this.#stderr.split('\n').filter((line) => /^\S/.test(line));
    const words = lines.slice(-STDERR_LINES).join('\n');
    return `its program ${this.#exit}${words && `, and last wrote: ${words}`}`;
  }

  /** In the order that the protocol asks for: the end of its input, SIGTERM, SIGKILL. */
  stop(): Promise<void> {
    this.child.stdin.end();
    this.#unlessEnded(GRACE_SECONDS, () => this.#signal('SIGTERM'));
    this.#unlessEnded(2 * GRACE_SECONDS, () => this.#signal('SIGKILL'));
    return this.ended;
  }

  #remember(text: string): void {
    const all = this.#stderr + text;
    // Whole lines only: a cut through a secret would leave a part that no redaction matches.
    this.#stderr = all.length <= STDERR_LENGTH ? all : tail(all, STDERR_LENGTH).replace(/^.*/, ' ');
  }

  #unlessEnded(seconds: number, action: () => void): void {
    const timer = setTimeout(action, seconds * 1000);
    void this.ended.then(() => clearTimeout(timer));
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (this.child.pid !== undefined) process.kill(-this.child.pid, signal);
    } catch {
      // The group is empty, or the system has no groups.
      this.child.kill(signal);
    }
  }
}

function startWatchdog(group: number): ChildProcess {
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'belay-watchdog', String(group)], {
    env: { PATH: process.env.PATH },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // With no shell, a server still sees its input end.
  return watchdog.on('error', () => {});
}
