// Runs the built command on a real pseudo-terminal, which Python provides.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { BELAY, until } from './belay.ts';

const ON_A_TERMINAL = 'import os, pty, sys; sys.exit(os.WEXITSTATUS(pty.spawn(sys.argv[1:])))';
export const hasTerminal = spawnSync('python3', ['-c', 'import pty']).status === 0;

export function onTerminal({ dir, environment }, args, env = {}) {
  const command = [process.execPath, BELAY, ...args];
  const child = spawn('python3', ['-c', ON_A_TERMINAL, ...command], {
    cwd: dir,
    env: { ...environment, TERM: 'xterm', ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let read = 0;
  const terminal = {
    screen: '',
    exited: once(child, 'close').then(([code]) => code),
    /** Waits for `text` to appear after what was seen before, then types. */
    async at(text, keys = '') {
      await until(() => terminal.screen.includes(text, read), `"${text}" on the terminal`);
      read = terminal.screen.indexOf(text, read) + text.length;
      child.stdin.write(keys);
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (terminal.screen += text));
  return terminal;
}
