// Runs one process in a group of its own, and leaves nothing of that group behind.
import { spawn, type ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { describeError } from '../attempt.ts';
import type { Launch } from './launch.ts';
import { Output } from './output.ts';

export type Ending =
  | { readonly is: 'exited'; readonly exitCode: number; readonly stdout: string; readonly stderr: string }
  | { readonly is: 'unstarted'; readonly reason: string }
  /** It was ended from outside, at an unknown point. */
  | { readonly is: 'lost'; readonly reason: string };

export interface ChildOptions {
  readonly cwd: string;
  readonly signal: AbortSignal;
  readonly onStart?: (pid: number) => void;
  /** Gets a process with two more pipes, 3 and 4. */
  readonly attach?: (child: ChildProcess) => void;
}

/** A negative id names a group. */
export function kill(id: number): void {
  try {
    process.kill(id, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}

export function runChild({ program, args, stdin, env }: Launch, options: ChildOptions): Promise<Ending> {
  const { cwd, signal, onStart, attach } = options;
  return new Promise<Ending>((resolve, reject) => {
    signal.throwIfAborted();
    const stdio = Array<'pipe'>(attach ? 5 : 3).fill('pipe');
    const child = spawn(program, args, { cwd, env, stdio, detached: true });
    child.on('error', reject);
    const { pid } = child;
    if (pid === undefined) return;
    onStart?.(pid);

    const [stdout, stderr] = [new Output(), new Output()];
    child.stdout.on('data', (chunk: Buffer) => stdout.add(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.add(chunk));
    // A program need not read its input.
    for (const pipe of child.stdio) pipe?.on('error', () => {});
    child.stdin.end(stdin);
    attach?.(child);

    const abort = (): void => {
      if (child.exitCode === null && child.signalCode === null) kill(-pid);
      // Outside a sandbox, a process that has left the group could hold these open.
      child.stdout.destroy();
      child.stderr.destroy();
    };
    signal.addEventListener('abort', abort, { once: true });
    child.on('exit', () => kill(-pid));
    child.on('close', (code, killedBy) => {
      signal.removeEventListener('abort', abort);
      if (signal.aborted) return resolve({ is: 'lost', reason: describeError(signal.reason) });
      const exitCode = code ?? 128 + constants.signals[killedBy ?? 'SIGKILL'];
      resolve({ is: 'exited', exitCode, stdout: stdout.text, stderr: stderr.text });
    });
  }).catch((error: unknown) => ({ is: 'unstarted', reason: whyUnstarted(program, error) }));
}

function whyUnstarted(program: string, error: unknown): string {
  const reason = describeError(error);
  if (reason.endsWith('ENOENT')) return `${program} was not found`;
  return reason.endsWith('E2BIG') ? 'its arguments are longer than the system allows; use stdin' : reason;
}
