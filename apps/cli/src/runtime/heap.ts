import { setFlagsFromString } from 'node:v8';

const FLAG = '--heap-growing-percent';

/**
 * On a machine with memory to spare, V8 lets a busy heap grow to four times what is live before it collects. A server's
 * garbage is ended runs, and collecting them sooner saves a third of its memory for a little speed.
 */
export function keepHeapSmall(): void {
  if (!process.execArgv.some((flag) => flag.startsWith(FLAG))) setFlagsFromString(`${FLAG}=50`);
}

/**
 * Node 24's young generation grows four times as large as Node 20's, which costs a server about 100 MiB. Its size can
 * be set only as Node starts, so the process starts over in place. Call this before anything changes the environment.
 */
export function limitYoungGeneration(): void {
  const { execPath, execArgv, argv, env, platform, channel } = process;
  const hasOwnFlags = /max[-_]semi[-_]space|--inspect|--permission/.test(
    `${execArgv.join()} ${env['NODE_OPTIONS']}`,
  );
  // A channel to the parent process would be closed.
  if (hasOwnFlags || channel !== undefined || platform === 'win32') return;
  if (!('execve' in process) || typeof process.execve !== 'function') return;
  // The GNU allocator otherwise keeps freed memory apart for each of Node's threads, which costs about 15 MiB.
  process.execve(execPath, [execPath, '--max-semi-space-size=16', ...execArgv, ...argv.slice(1)], {
    MALLOC_ARENA_MAX: '2',
    ...env,
  });
}
